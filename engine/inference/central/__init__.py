"""The state at a star's centre."""
