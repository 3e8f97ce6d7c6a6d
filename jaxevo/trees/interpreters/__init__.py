"""Running many trees at once: a host layout and a device interpreter for each schedule."""
