"""Many sessions at once, for a long time."""
