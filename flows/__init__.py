"""Prefect flows. They install as `kgwatch.flows`."""
