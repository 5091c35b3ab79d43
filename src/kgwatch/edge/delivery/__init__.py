"""Sending messages to standard output, MQTT and webhooks, at least once and in order."""
