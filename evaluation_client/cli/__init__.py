"""The `empathd-eval` command."""

import typer

from empathd_base import EmpathdError
from evaluation_client.cli.bench import bench
from evaluation_client.cli.compare import compare
from evaluation_client.cli.converse import converse
from evaluation_client.cli.grid import grid
from evaluation_client.cli.run import run
from evaluation_client.cli.terminal import say

app = typer.Typer(
    help="Evaluate a running empathd server over HTTP.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (run, grid, compare, converse, bench):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="empathd-eval")
    except EmpathdError as error:
        say(f"Error: {error}")
        raise SystemExit(1) from None
