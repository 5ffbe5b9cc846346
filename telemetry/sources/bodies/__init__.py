"""Helpers that any source may use to decode a posted body."""
