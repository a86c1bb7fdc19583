"""The boosted classifier and regressor, and the models imported from the peers."""
