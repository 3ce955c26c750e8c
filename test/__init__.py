"""The tests, and the throwaway cluster that they share with the benchmarks."""
