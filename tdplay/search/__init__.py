"""Look-ahead on top of an evaluator. None of it names a game."""
