"""What the figures are drawn with: a page, boards and shapes, the shared style, and file formats."""
