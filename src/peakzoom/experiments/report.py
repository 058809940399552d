"""The generated parts of the report that span chapters: its macros and its table of claims."""

import re
from collections.abc import Sequence

import pandas as pd

QUOTED_NUMBER = re.compile(r"<([a-z_]+\.[\w.+=-]+)>")


def macros(numbers: pd.DataFrame, claims: pd.DataFrame, chapters: Sequence[str]) -> str:
    r"""The definitions behind ``\result``, ``\verdict`` and ``\IfChapter``."""
    definitions = {
        **{f"chapter:{chapter}": "" for chapter in chapters},
        **{f"result:{row.name}": row.text for row in numbers.itertuples()},
        **{f"result:{row.name}.value": row.brief for row in numbers.itertuples()},
        **{f"verdict:{row.name}": row.verdict for row in claims.itertuples()},
    }
    return "".join(f"\\generated{{{name}}}{{{text}}}\n" for name, text in definitions.items())


def claims_table(claims: pd.DataFrame) -> str:
    """One row a claim, under a heading for each source."""
    lines = []
    for source, group in claims.groupby("source", sort=False):
        lines.append(rf"\claimsource{{{source}}}")
        lines += [
            rf"\claim{{{row.statement}}}{{{row.measured}}}{{{row.verdict}}}"
            for row in group.itertuples()
        ]
    rows = QUOTED_NUMBER.sub(r"\\result{\1}", "\n".join(lines))
    return f"\\begin{{claims}}\n{rows}\n\\end{{claims}}\n"


def generated_text(
    numbers: pd.DataFrame, claims: pd.DataFrame, chapters: Sequence[str]
) -> dict[str, str]:
    return {"macros": macros(numbers, claims, chapters), "table": claims_table(claims)}
