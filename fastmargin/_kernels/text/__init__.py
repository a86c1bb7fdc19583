"""Numbers to and from the text of model files. May import `runtime`."""
