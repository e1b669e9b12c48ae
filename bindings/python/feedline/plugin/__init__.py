"""Loaders for frameworks. Each module imports its framework, which Feedline does not install."""
