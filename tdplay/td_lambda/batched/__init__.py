"""The learners that play many games at once, and learn from batches in torch."""
