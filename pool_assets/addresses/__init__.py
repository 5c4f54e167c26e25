"""Address data, and finding the household that each pool belongs to."""
