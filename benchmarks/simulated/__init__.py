"""A simulated class that answers Hw 8 in its own words and code, and the ways in which some of it copies."""
