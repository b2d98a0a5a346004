"""Training runs, players, matches, tournaments and ratings."""
