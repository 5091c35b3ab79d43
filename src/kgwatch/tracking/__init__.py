"""The loader of registered models. Every one of them holds its name, so it cannot move."""
