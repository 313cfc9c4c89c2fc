"""What the engine sends: writes to the API server, HTTP calls and Warning Events."""
