"""A release folder: writing one whole, and reading one back against its hashes."""

from colorpoly.release.manifest import ExportedHead, Training
from colorpoly.release.read import Release, read_release
from colorpoly.release.write import check_destination, write_release

__all__ = ["ExportedHead", "Release", "Training", "check_destination", "read_release", "write_release"]
