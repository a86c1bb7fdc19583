"""The Cython kernels. They see arrays and integers, and import nothing else of ours."""
