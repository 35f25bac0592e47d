"""Audits whether an agent really watches the video."""

from reelqa.audit.running import audit

__all__ = ["audit"]
