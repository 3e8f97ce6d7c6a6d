"""From a fitted model to its report: its figures, beside those of plainer models."""
