"""Errors, files, names, times and the console. Nothing here knows what a course is."""
