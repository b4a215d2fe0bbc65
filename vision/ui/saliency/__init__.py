"""What the saliency, losses and f3net pages draw."""
