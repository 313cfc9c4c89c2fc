"""Rule tests: the `NAME.test.yaml` format, and playing its cases through the planner."""
