"""The operator's page, its JSON API, the metrics and the health check."""
