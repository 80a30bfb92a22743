"""GitHub, Gitea and Forgejo, over REST."""
