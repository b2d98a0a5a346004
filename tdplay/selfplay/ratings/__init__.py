"""From results to Elo ratings, and from those to tables and charts."""
