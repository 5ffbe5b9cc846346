"""Which worker runs the pipeline on which posts, for how long, and what it does when that fails."""
