"""Each module here needs the extra of its name."""
