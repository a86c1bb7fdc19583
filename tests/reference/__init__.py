"""Plain NumPy versions of the kernels, which the tests take as the truth."""
