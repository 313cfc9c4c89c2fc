"""Stores requests and ticks in the API server, where the engine finds them as objects."""
