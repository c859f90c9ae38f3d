"""Each homework's hidden judges, in a module named NAME, and its simulated answers, in NAME_simulated."""
