"""Sizes in bytes, and lengths of time in seconds."""

MIB = 1024 * 1024
MINUTE, HOUR, DAY = 60, 3600, 86_400
