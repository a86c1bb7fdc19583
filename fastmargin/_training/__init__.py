"""What drives the kernels: Session, rounds, stopping, selection, forests and convex solvers."""
