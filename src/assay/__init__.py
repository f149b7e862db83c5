"""Score a model's predictions against the truth: exact figures, with error bars, fast."""
