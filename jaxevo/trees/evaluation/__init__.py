"""Running many trees at once. Each folder pairs a host layout with a device interpreter."""
