"""Intervals, resampling, comparison, slices and gates. They know evidence, not tasks."""
