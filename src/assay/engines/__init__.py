"""Where shards run, past one process."""
