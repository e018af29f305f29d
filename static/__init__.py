"""Scripts and styles that browsers load."""
