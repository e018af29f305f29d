"""Trial tables in, results out."""
