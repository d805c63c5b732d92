"""The maze as a game: its pictures, its window, and playing it by hand."""
