"""The linear, kernel and histogram learners' loops."""
