"""Go on a screen: the table, hints and reports on games."""
