"""Sharded checkpoints, at their newer path."""
