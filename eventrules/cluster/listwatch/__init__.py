"""Lists, watches, and the server's history."""
