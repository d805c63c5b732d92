"""The studio: a local page on which to paint a maze and watch it being learned.

The page (`static/`) only draws. A message from it goes through `server` and `tabs` to `commands`, which
changes that tab's `session`. The session then solves the maze (`boards`) and trains on it (`training/`),
each on a thread of its own. What they have to show waits in `messages` until the page is ready.
"""
