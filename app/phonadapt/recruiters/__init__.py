"""Where participants come from and go back to."""
