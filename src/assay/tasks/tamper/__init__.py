"""Tamper localisation: a truth mask and a heat map become a few kilobytes of evidence."""
