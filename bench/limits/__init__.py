"""Measurements of how join_accel behaves at its limits, and of what it costs."""
