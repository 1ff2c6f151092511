"""The numba kernels: inner loops that NumPy cannot keep in the processor's cache."""
