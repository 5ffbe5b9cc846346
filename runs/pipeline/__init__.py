"""From posted events to the log. `steps.py` lists the steps, and each other module holds some of them."""
