"""From a file, an array, a function or a run to an `ImportedPolicy`. `sources` chooses the reader."""
