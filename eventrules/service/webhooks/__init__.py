"""The port that takes requests from outside."""
