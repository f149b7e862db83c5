"""Label maps and panoptic segments to per-case evidence."""
