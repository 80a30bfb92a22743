"""Agent CLIs as data: the command to run, the account to use, and what the output means."""
