"""Survey sessions: reading them, choosing those to train on, and simulating them."""

from colorpoly.sessions.parse import parse_sessions
from colorpoly.sessions.read import read_sessions
from colorpoly.sessions.select import Selection, select_usable
from colorpoly.sessions.simulate import simulate_rows, write_simulated
from colorpoly.sessions.table import Sessions

__all__ = [
    "Selection",
    "Sessions",
    "parse_sessions",
    "read_sessions",
    "select_usable",
    "simulate_rows",
    "write_simulated",
]
