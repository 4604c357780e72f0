"""Passes: functions that rewrite a recorded program through its editor."""
