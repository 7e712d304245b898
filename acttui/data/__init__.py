"""Generated sets, shipped sets, file readers and preprocessing."""
