"""The peak of existing data, and its classical response-surface summary."""
