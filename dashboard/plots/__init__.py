"""The plots, and the summary under them."""
