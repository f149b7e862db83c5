"""Attention diagnostics: queries, keys and values become sums for each sequence and head."""
