"""Round robins and gauntlets, kept in a folder."""
