"""What keeps the page running: components, turns, workers and memory."""
