"""Sends each document to each channel once, and edits or deletes what was sent."""
