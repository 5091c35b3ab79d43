"""Concept graphs: their rules, files, pictures and generation."""
