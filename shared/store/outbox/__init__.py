"""Deliveries, their channels, and the polls that find articles."""
