"""Each loss returns its value, and its gradient with respect to the prediction."""

from valuelab.jit import inline


@inline
def huber(error: float, delta: float) -> tuple[float, float]:
    """½ error² within ±δ, and a straight line beyond. With δ = ∞ it is the squared loss."""
    gradient = max(-delta, min(error, delta))
    return gradient * (error - gradient / 2), gradient
