"""Simulated calls. Only `dashboard.demo.player` has effects: the rest are pure functions of a seed."""
