"""Runs rules against a cluster: queues, firings, retries and limits."""
