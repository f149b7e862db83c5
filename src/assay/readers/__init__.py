"""Files to arrays. Readers know no metric."""
