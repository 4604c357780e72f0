"""The ways in: the import redirect, the command line and the pytest plugin."""
