"""Which API server to call, and as whom."""
