"""Mock observations, for training, forecasts, studies and lessons alike."""
