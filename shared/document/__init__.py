"""Content in no service's form: the tree, titles, text rules."""
