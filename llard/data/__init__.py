"""Logs in, numbered datasets out: reading, filtering, splitting and downloading."""
