"""Connections to the API server, and the bounds on them."""
