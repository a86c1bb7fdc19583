"""Which rows a tree sees, and other draws of a round. It may import `runtime`."""
