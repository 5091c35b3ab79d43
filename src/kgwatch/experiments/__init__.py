"""Figures, plots and simulated shifts."""
