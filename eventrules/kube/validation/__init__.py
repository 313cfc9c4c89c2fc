"""What the API server would refuse, or ignore."""
