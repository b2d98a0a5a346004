"""The learners. None of them names a game."""
