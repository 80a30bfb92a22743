"""The goalmake command and its verbs."""
