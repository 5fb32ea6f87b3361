"""A scenario's report, with the header and tables of `edgecount bench`."""

from collections.abc import Iterable, Sequence

from edgecount_bench.machine import describe_machine
from edgecount_bench.report.markdown import Cells, header, page, table
from edgecount_bench.schema import today


def report(title: str, *tables: Sequence[Cells], facts: Iterable[str] = (), finished: bool = True) -> str:
    """Markdown for what was measured on this machine today."""
    return page(header(title, describe_machine(), today(), facts, finished=finished), *map(table, tables))
