"""A study folder: its settings, texts and media."""
