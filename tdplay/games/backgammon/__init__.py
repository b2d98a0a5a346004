"""Backgammon: rules, inputs, notation, the cube and match files."""
