"""One-player worlds whose every transition is known: maps, listed worlds and Gymnasium's."""
