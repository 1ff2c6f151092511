"""Calling the user's code: executors, commands, progress and limits."""
