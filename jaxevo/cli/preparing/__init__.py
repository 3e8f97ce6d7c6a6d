"""From a `Sheet` to what a fit is given: the columns and rows to use, and those to hold out."""
