"""The game protocol, and the games that follow it."""
