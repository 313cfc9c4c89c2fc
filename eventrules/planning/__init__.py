"""From a rule, an object and the time to actions or reasons. Pure: no I/O, no clock."""
