"""The largest tables that are read. Anything larger is refused before it is parsed."""

MAX_FILE_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 300_000_000  # once unpacked
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 50_000_000  # empty ones included


def check_limit(source: str, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"{source} has {amount:,} {what}; the limit is {limit:,}.")
