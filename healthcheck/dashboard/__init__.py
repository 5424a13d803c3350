"""The web pages and the JSON API. What needs the crawler is handed in, as `Services`."""
