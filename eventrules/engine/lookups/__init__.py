"""Answers to planning's queries: read from the server, or from a watched cache."""
