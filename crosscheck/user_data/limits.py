"""How large the user's input may be. Beyond these, the referee needs too much time or memory."""

from crosscheck.errors import InputError

FILE_BYTES = 200_000_000
NESTING = 8
STEPS = 10_000_000
SEQUENCES = 1_000_000
VALUES = 20_000_000
STATES_BY_STEPS = 50_000_000
DENSITY_TERMS = 100_000_000  # states x features x steps
TRANSITIONS = 2_000_000_000  # states x states x steps
# For the checks that the referee's compiled pass does not cover.
STATES_BY_STEPS_IN_BALLS = 2_000_000
TRANSITIONS_IN_BALLS = 200_000_000
# For what is read cell by cell: JSON, lists, sheets, and tables that have other columns than the features.
ROWS = 1_000_000
ROW_VALUES = 5_000_000
CELLS = 10 * ROW_VALUES  # a table may have columns that are not read
JSON_ITEMS = 3 * ROW_VALUES
JSON_CONTAINERS = 3 * ROWS


def check_count(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{source}: {count:,} {what}, and the limit is {limit:,}. Check a part of the data.")


def check_work(source: object, states: int, steps: int, features: int) -> None:
    check_count(source, steps, STEPS, "steps")
    check_count(source, steps * features, VALUES, "values")
    check_count(source, states * steps, STATES_BY_STEPS, "states x steps")
    check_count(source, states * features * steps, DENSITY_TERMS, "states x features x steps")
    check_count(source, states**2 * steps, TRANSITIONS, "states x states x steps")


def check_rows(source: object, rows: int, features: int) -> None:
    for count, limit, what in ((rows, ROWS, "steps"), (rows * features, ROW_VALUES, "values")):
        if count > limit:
            raise InputError(
                f"{source}: {count:,} {what}, and in this form the limit is {limit:,}. "
                "Give an array, FASTA, or a table that holds nothing but the features and inputs."
            )


def within_nesting(content: object, source: object) -> object:
    level = [content]
    for _ in range(NESTING):
        tables = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [child for table in tables for child in table if type(child) in (dict, list)]
    if level:
        raise InputError(f"{source}: nested more than {NESTING} levels deep, which no model or data is.")
    return content
