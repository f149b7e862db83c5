"""Array intake, errors, threads and the plain result values."""
