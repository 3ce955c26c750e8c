"""Tests of src/plan/partition."""
