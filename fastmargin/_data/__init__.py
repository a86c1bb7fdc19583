"""From data as users hold it to columns and bins."""
