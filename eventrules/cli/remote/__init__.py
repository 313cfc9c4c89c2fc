"""What the commands ask of a cluster."""
