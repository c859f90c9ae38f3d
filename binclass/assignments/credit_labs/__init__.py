"""What labs 2 and 3 share: the accounts, the measures, the figures and the usual slips."""
