"""What a player is, our own players, and how a spec names one."""
