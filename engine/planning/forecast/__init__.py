"""What will a campaign teach?"""

from engine.planning.forecast.run import forecast

__all__ = ["forecast"]
