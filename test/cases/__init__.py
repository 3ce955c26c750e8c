"""Files of queries whose answers are compared with stock's."""
