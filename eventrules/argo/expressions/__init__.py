"""Argo's paths, templates and expressions, as JMESPath."""
