"""The `peakzoom` command."""

from peakzoom.cli.app import main

__all__ = ["main"]
