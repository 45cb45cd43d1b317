"""Runs a case of VectorDBBench on vecstore. See docs/vectordbbench.md."""

from typing import Any

import click
import vecstore
from vecstore_client import CaseConfig, Config, VecStore
from vectordb_bench.backend.clients import DB
from vectordb_bench.backend.clients.test import test as placeholder
from vectordb_bench.cli.cli import CommonTypedDict, click_parameter_decorators_from_typed_dict, run

# The harness has a fixed list of databases, so ours takes the place of the one that does nothing.
# Its processes import this file again, and so do the same.
placeholder.Test = VecStore

OPTIONS = [
    click.option(
        "--directory",
        type=click.Path(resolve_path=True),
        required=True,
        help="Where the collection goes.",
    ),
    click.option("--dtype", type=click.Choice(["f32", "f16", "bf16"]), default="f32"),
    click.option("--ef", type=int, help="As search.ef in the configuration."),
    click.option("--epsilon", type=float, help="As search.epsilon in the configuration."),
    click_parameter_decorators_from_typed_dict(CommonTypedDict),
]


def main(directory: str, dtype: str, ef: int | None, epsilon: float | None, **common: Any) -> None:
    """Runs a case of VectorDBBench on vecstore."""
    label = f"vecstore-{common['db_label']}"
    config = Config(directory=directory, db_label=label, version=vecstore.__version__)
    run(DB.Test, config, CaseConfig(dtype=dtype, ef=ef, epsilon=epsilon), **common)


if __name__ == "__main__":
    command = click.command(main)
    for option in OPTIONS:
        command = option(command)
    command()
