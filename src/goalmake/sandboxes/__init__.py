"""Places to run commands, behind one interface."""
