"""Verification: trials that ask whether two samples come from the same speaker, face or finger."""
