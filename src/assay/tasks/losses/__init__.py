"""Losses as evaluation figures: a loss for each row becomes a mean with an interval."""
