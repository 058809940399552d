"""Smoothers: LOESS, kernel estimators and diffusion."""
