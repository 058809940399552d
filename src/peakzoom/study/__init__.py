"""The self-tuning search as users run it: by hand, on a function, or from a directory."""
