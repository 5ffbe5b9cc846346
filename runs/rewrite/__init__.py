"""Changing or deleting runs that are already stored."""
