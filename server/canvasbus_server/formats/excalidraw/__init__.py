"""Excalidraw's `.excalidraw` files."""

from canvasbus_server.formats.excalidraw.reading import read
from canvasbus_server.formats.excalidraw.writing import write

__all__ = ["read", "write"]
