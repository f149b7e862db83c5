"""A Result as text, Markdown, plots and HTML. Views compute nothing."""
