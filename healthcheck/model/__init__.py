"""What is stored and reported, as plain typed data."""
