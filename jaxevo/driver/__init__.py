"""The one loop, with its limits, reports and checkpoints. It knows no algorithm."""
