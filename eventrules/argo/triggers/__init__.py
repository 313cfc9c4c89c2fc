"""Argo's triggers, as those of a rule."""
