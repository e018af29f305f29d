"""Belief updating with listeners who differ, lapse, drift and carry something over between blocks."""
