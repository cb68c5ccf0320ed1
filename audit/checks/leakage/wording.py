"""How a verdict says which leaks were looked for."""

from audit.report.ledger import Caveat
from audit.report.verdict import LOOKED_AT, NOT_LOOKED_AT


def looked_at(what: str) -> Caveat:
    return Caveat(LOOKED_AT, what)


def not_looked_at(what: str) -> Caveat:
    return Caveat(NOT_LOOKED_AT, what)
