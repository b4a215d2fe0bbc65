"""What the two receptive-field pages draw."""
