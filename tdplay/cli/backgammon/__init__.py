"""Backgammon on a screen: the table, hints and reports on matches."""
