"""Each published median, placed among the ten-seed medians of many more seeds."""
