"""Rules whose values are sums of weights, one for each tile that an observation lies in."""
