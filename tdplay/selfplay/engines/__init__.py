"""Outside engines as players: real programs and libraries, never imitations."""
