"""Priors over the EoS: our families, a user's function, or a fixed set."""
