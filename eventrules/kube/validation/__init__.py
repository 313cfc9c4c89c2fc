"""What the API server would refuse, or ignore. `table.py` has the facts that the rest applies."""
