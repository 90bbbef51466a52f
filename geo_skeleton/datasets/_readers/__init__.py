"""A reader for each data set and format, and what they share."""
