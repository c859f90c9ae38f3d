"""Stage 4: from what the probes saw to points, in a process where no student code has run."""
