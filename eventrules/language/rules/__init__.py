"""The rule format: its schema, its loader and the validated `Rule`."""
