"""A fuzzer that looks for queries that join_accel makes slower."""
