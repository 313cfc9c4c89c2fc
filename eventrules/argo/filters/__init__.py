"""Argo's event sources and filters, as a rule's `watch` and `filter`."""
