"""From a file, an array, a function or a run to a `Policy`. `sources` chooses the reader."""
