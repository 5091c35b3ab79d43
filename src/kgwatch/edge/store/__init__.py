"""The state folder's database. All SQL is in this package."""
