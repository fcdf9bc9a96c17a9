"""A run's files, its metrics and statistics, and the leaderboard of several runs."""
