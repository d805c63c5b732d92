"""From a file, an array, a function or a run to a `ImportedPolicy`. `sources` chooses the reader."""
