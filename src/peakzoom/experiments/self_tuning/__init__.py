"""The self-tuning procedure on published and random problems, and its comparators."""
