"""The task's branch and worktree: where they start, hand fixes, and recovery after a crash."""
