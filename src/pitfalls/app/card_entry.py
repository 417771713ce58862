"""The function that the scripts of a harness call. Teams commit those scripts, so it is public."""


def run_card(name: str, *, utc_offset: float = 0) -> None:
    """Run an idea card with the program's arguments, print its tables, and exit. Times are `utc_offset` hours from UTC.

    >>> pitfalls.run_card("rank", utc_offset=8)
    """
    from pitfalls.app.cli.card_scripts import run_script

    run_script(name, utc_offset)
