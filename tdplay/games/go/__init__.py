"""Go on boards from 2x2 to 9x9: rules, net inputs, notation and records."""
