"""Arrays to evidence, one package a task. No input or output."""
