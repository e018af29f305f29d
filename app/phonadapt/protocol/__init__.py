"""Pure functions from a design and a seed to what one listener gets."""
