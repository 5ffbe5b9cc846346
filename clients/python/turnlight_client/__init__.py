"""Send voice and AI agent calls to Turnlight."""

from .client import Labels, Turnlight
from .recording import UploadError
from .run import Run, State

__all__ = ["Labels", "Run", "State", "Turnlight", "UploadError"]
