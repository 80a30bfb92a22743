"""A task's record, where it is kept, and how other processes write to it."""
