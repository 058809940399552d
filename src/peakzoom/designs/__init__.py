"""Experimental designs inside a search space."""
