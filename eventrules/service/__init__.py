"""The long-running process around the engine: leadership, reload, probes and metrics."""
