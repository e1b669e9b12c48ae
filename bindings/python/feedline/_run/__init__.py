"""Driving a built pipeline: its steps, loops, feeds and sources."""
