"""From YAML text to validated rules. No I/O but reading files."""
