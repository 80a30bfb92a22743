"""Git, through its command line. No hook runs, and nothing here writes the user's checkout."""
