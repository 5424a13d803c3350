"""Whether the names that the zone uses are well formed."""
