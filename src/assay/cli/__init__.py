"""Options in, a job called, a view printed."""
