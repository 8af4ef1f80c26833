"""Binning: its settings, the cuts, the fitted form of a binner, and the grid of codes."""
