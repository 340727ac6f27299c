"""What several test files share, by the part of the product that they test."""
