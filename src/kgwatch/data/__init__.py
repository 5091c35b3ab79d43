"""Data sets: reading their layouts, splitting and checking them."""
