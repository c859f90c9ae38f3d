"""The six stages: intake → repair → run → judge → record → report. `pipeline` runs them in order."""
