"""What the translations of the three libraries have in common."""
