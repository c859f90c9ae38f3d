class CourseError(Exception):
    """Something that the user can put right. The command prints it without a traceback, and exits 1."""
