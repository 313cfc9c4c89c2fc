"""What the rules alone tell: warnings and permissions."""
