"""`kgwatch scan`: searching recordings for events, and reporting them."""
