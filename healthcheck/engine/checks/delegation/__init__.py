"""Whether the delegation is sound."""
