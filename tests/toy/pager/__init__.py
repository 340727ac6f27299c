"""The whole destination."""
