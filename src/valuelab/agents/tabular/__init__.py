"""Rules that keep one value for each observation and action."""
