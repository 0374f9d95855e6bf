"""Links that change over time or between units, and the directions that such changes show."""
