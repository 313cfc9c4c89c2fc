"""Credentials, discovery, requests, list and watch: the only code that calls the API server."""
