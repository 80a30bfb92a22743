"""Runs stages: joins agents, sandboxes, git and the judges, and keeps the record."""
