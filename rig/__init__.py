"""Real servers, cameras and `kgwatch watch` processes on loopback, for tests and benchmarks."""
