"""What the front page loads."""
