"""Worlds on a screen: their values, walks through them, and a learner's updates."""
