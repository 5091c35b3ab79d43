"""Logging to MLflow and its model registry."""
