"""Conditions that an ADMIT rule has without saying so."""
