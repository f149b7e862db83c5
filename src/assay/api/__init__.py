"""The functions, jobs, accumulators and the Report."""
