# Local colour statistics on a regular grid.
color_stats:
  kind: color_stats
