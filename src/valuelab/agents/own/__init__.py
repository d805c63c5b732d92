"""Running an agent that was written outside the package."""
