"""A posterior to the location, the height, intervals, a region and a status."""
