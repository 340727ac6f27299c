"""A made-up service, which shows that a destination needs nothing outside its folder."""
