"""Two players, many games and one interval."""
