"""From linked pools to the files that a client receives. `publish.deliver` is the way in."""
