"""What looks across a class or a term: totals over all assignments, and similar submissions."""
