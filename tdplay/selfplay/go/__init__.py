"""What only Go has: a policy net under tree search, its analysis, and a GTP server."""
