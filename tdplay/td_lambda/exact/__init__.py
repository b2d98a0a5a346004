"""Dynamic programming: a world's true values, and a policy's."""
