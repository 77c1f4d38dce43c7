"""Refinement by sequential Monte Carlo."""
