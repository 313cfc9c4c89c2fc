"""A model of the API server: objects, merges, defaults and validation. Pure: no I/O, no clock."""
