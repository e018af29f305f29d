"""Make, import and inspect a study's media."""
