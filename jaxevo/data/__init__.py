"""What a model's inputs and outputs mean: columns, categories, actions and units."""
