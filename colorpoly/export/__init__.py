"""LightGBM models to a release."""

from colorpoly.export.load import name_heads
from colorpoly.export.models import export_head, export_models

__all__ = ["export_head", "export_models", "name_heads"]
