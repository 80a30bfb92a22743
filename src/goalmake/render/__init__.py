"""Sandboxed Jinja for prompts, documents, conditions and shell commands."""
