"""The demo: a short study that ends in its own results."""
