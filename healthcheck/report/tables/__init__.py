"""A run as tables: Parquet files that can always be rebuilt from the store, and SQL on them."""
