"""The booster of censored times, and the forms in which people hold them."""
