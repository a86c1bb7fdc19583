"""What any tree learner needs."""
