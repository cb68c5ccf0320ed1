"""Everything that the rules may look at. Rules never open a file themselves."""

from audit.evidence.bundle import Evidence

__all__ = ["Evidence"]
