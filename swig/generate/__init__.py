"""Turns the operators' schemas into typed, documented functions, and into the reference."""
