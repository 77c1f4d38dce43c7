"""Which star, at what precision, is expected to teach most?"""

from engine.planning.gain.expected import expected_gain

__all__ = ["expected_gain"]
