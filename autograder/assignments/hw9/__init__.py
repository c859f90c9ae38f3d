"""Hw 9's hidden judges."""
