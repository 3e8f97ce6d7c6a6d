"""The methods. Each is frozen settings, with a state that is passed in and out."""
