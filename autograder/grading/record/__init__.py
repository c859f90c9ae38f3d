"""Stage 5: rows in nbgrader's gradebook, and the files that formgrader reads."""
