"""The rule format: its shape, its loader and the validated `Rule`."""
