"""For an assignment's author: `course new`, `course check` and `course lectures`."""
