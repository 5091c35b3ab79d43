"""Video anomaly detection that adapts offline and says in words what it learned."""
