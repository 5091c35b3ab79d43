"""The graph networks of both methods, in torch and PyG."""
