"""Decisions about an attempt: guards, measurements, and keep or discard."""
