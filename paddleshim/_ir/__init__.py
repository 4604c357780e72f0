"""Recorded programs: values, nodes, blocks, and how they are recorded, analysed and edited."""
