"""The simulation study of Belitser, Ghosal and van Zanten (2012, Section 5)."""
