"""The stages: plain functions from a workspace's files to its files."""
