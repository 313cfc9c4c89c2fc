"""What rules would do, with nothing written: previews, explanations and rule tests."""
