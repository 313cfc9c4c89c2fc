"""What slows a rule down: its `limit`, and the guard against loops."""
