"""What many runs add up to: their figures, the statistics, the words and the command to repeat them."""
