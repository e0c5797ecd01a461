"""Images: what they are, what they are called, and their form inside a JSON file."""

import base64
import binascii
import hashlib
import re
from urllib.parse import unquote_to_bytes

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/x-icon": rb"\0\0\x01\0",
    "image/svg+xml": rb"(?:\xef\xbb\xbf)?(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE svg[^>\[]*(?:\[.*?\]\s*)?>)*+<svg[\s>]",
}
MEDIA_TYPES = tuple(_SIGNATURES)
_HEAD_BYTES = 16 * 1024


def media_type(image: bytes) -> str | None:
    """Told from the content alone. None if it is no image that browsers show."""
    head = image[:_HEAD_BYTES]
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def asset_id(image: bytes) -> str:
    return hashlib.sha256(image).hexdigest()[:40]


def to_data_url(image: bytes, declared_type: str | None = None) -> str:
    return f"data:{declared_type or media_type(image)};base64,{base64.b64encode(image).decode()}"


def from_data_url(url: object) -> bytes | None:
    """None unless it holds an image."""
    if not isinstance(url, str) or not url.startswith("data:"):
        return None
    header, _, content = url.partition(",")
    try:
        image = base64.b64decode(content) if header.endswith(";base64") else unquote_to_bytes(content)
    except (binascii.Error, ValueError):
        return None
    return image if media_type(image) else None
