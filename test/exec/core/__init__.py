"""Tests of src/exec/core, and of what every node must do."""
