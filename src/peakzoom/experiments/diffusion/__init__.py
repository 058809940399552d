"""The chapter on diffusion smoothing and the curvature of outlines."""
