"""The papers' figures. Each function returns a matplotlib Figure, and `style.render` gives its file."""
