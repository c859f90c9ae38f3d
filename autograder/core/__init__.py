"""A course, an assignment, a cell and a notebook file, and the data that passes between the stages."""
