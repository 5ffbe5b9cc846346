"""What leaves the store again: by age, on request, or under a new redaction rule."""
