"""The `kgwatch` command."""
