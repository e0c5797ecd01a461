"""The client side of a live document."""
