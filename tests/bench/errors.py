class BenchError(Exception):
    """The run is void: an engine did not do the job, or the load could not be made."""
