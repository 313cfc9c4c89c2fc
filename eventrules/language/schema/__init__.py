"""Checks rules and test cases against a dialect of JSON Schema, and exports it for editors."""
