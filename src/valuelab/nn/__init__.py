"""Neural networks: layers, losses, Adam, and a PyTorch module as a layer. They know nothing of agents."""
