"""Reading, grading and drawing policies that were made elsewhere."""
