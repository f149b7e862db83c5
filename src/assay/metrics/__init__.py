"""Counts, the threshold sweep, losses, and the catalogue that declares each metric."""
