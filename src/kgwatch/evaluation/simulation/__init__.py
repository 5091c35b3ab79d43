"""Replaying a change of trend against a simulated edge box."""
