"""The faces of scikit-learn and pycocotools, on assay's engine."""
