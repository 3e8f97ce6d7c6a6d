"""From a table to the one model that is likely to do best on fresh rows."""
