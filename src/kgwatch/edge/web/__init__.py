"""The operator's console, its JSON API, the metrics and the health check."""
