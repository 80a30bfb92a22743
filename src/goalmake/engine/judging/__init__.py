"""Running the judges on a commit, and what their results mean for an attempt."""
