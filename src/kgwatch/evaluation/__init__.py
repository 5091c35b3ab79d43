"""Measuring a bundle: metrics, reports, plots and simulated deployments."""
