"""Every outcome of one more measurement at once, for the search and the gain map."""
