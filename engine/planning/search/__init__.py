"""Which measured star would narrow the band most?"""

from engine.planning.search.rounds import search

__all__ = ["search"]
