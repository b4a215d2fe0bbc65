"""What the three SSD pages draw."""
