"""What a tab sets up: the maze, its rules and the agents."""
