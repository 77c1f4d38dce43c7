"""What is observed, planned and assumed; its file and link."""

from engine.campaign.campaign import Campaign

__all__ = ["Campaign"]
