"""Pipelines as doit tasks."""
