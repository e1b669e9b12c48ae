"""The processes that run parallel sources."""
