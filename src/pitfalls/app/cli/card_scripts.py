"""The command line of an idea card's script. `pitfalls.run_card` starts it."""

from datetime import timedelta, timezone
from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.printing import print_bytes, say
from pitfalls.app.improving.card_output import card_output
from pitfalls.taxonomy.errors import describe


def run_script(name: str, utc_offset: float) -> None:
    zone = timezone(timedelta(hours=utc_offset))
    time_help = f'Such as "2024-03-04 01:30", in {zone} unless it names its offset.'

    def card(
        folder: Annotated[Path, typer.Argument(help="The incident's telemetry, such as telemetry/2024_03_04.")],
        start: Annotated[str, typer.Argument(help=time_help)],
        end: Annotated[str, typer.Argument(help="The same.")],
        components: Annotated[list[str] | None, typer.Argument(help=f"See {name}.md.")] = None,
    ) -> None:
        try:
            print_bytes(card_output(name, folder, start, end, components or [], zone).encode())
        except Exception as error:
            say(f"Error: {describe(error)}")
            raise typer.Exit(1) from None

    typer.run(card)
