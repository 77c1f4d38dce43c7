"""What one browser tab knows."""
