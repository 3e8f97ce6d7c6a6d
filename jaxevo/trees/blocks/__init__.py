"""Learning GP's building blocks: finding them, judging by them, and handing them on."""
