"""SQL tables and the transactions on them."""
