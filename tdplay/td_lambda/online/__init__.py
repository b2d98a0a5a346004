"""TD-Gammon's learner: a shallow net, a game at a time, all in numba."""
