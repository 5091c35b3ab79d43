"""Changing a deployed graph without labels."""
