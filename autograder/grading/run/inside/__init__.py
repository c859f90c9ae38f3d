"""What runs beside the student's code. All of it is imported first: once confined, it cannot be read."""
