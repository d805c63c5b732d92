"""The studio: a local page on which to paint a maze and watch it being learned."""
