"""Object detection: boxes, masks and keypoints matched to the truth."""
