"""What every game and learner shares: networks, targets, replay, runs and files."""
