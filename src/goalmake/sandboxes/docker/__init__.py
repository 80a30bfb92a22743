"""The `docker` sandbox: one long-lived container a session, and one exec a command."""
