"""Simulated listeners who take a study over HTTP, as browsers do."""
