"""The survey: a store, and in `service` and `server`, which need the `serve` extra, its web service."""

from colorpoly.survey.dump import dump_sessions

__all__ = ["dump_sessions"]
