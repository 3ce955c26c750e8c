"""Tests of src/plan/subquery."""
