"""Argo's event sources: what a rule watches, and what a Sensor receives."""
