"""Any game on a screen, from its rules and its optional text alone."""
