"""A posterior to the next batch."""
