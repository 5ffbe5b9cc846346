"""A module for each way that a message can travel. Its `send` raises `Unreachable`, or gives the reply if any."""
