"""What the harness's idea cards compute: a module a card, from a `Scene` to the tables that its script prints."""
