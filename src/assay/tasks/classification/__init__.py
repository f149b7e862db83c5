"""Classification: labels and scores become counts, ranks and losses."""
