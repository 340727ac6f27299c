"""From a Document to a post's blocks. Pure."""
