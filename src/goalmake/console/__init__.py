"""What a person sees and types, and the exit codes."""
