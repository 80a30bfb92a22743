"""Work items: read from a PRD, and kept in a tracker."""
