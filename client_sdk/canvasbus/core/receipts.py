"""Which action ids a document has committed, remembered far longer than the commits themselves."""

from hashlib import blake2b

import msgpack

_KEY_BYTES, _REVISION_BYTES = 8, 6
_RECORD_BYTES = _KEY_BYTES + _REVISION_BYTES
_BUCKETS = 1024
DEFAULT_CAPACITY = 250_000


def receipt_key(author: str, action_id: str) -> bytes:
    return blake2b(f"{len(author)}:{author}{action_id}".encode(), digest_size=_KEY_BYTES).digest()


class Receipts:
    """Packed records of key and revision, oldest first in each bucket: 14 bytes an action, quick to save."""

    def __init__(self, capacity: int = DEFAULT_CAPACITY) -> None:
        self._buckets: dict[int, bytes] = {}
        self._bucket_bytes = max(1, capacity // _BUCKETS) * _RECORD_BYTES
        #: Receipts up to this revision may have been dropped.
        self.forgotten = 0

    def find(self, key: bytes) -> int | None:
        """The revision that this action became."""
        bucket = self._buckets.get((key[0] << 8 | key[1]) % _BUCKETS, b"")
        at = bucket.find(key)
        return None if at < 0 else int.from_bytes(bucket[at + _KEY_BYTES : at + _RECORD_BYTES])

    def add(self, key: bytes, revision: int) -> None:
        index = (key[0] << 8 | key[1]) % _BUCKETS
        bucket = self._buckets.get(index, b"")
        if len(bucket) >= self._bucket_bytes:
            self.forgotten = max(self.forgotten, int.from_bytes(bucket[_KEY_BYTES:_RECORD_BYTES]))
            bucket = bucket[_RECORD_BYTES:]
        self._buckets[index] = bucket + (key + revision.to_bytes(_REVISION_BYTES))

    def dump(self) -> bytes:
        data: bytes = msgpack.packb([self.forgotten, self._buckets])
        return data

    def load(self, data: bytes) -> None:
        self.forgotten, self._buckets = msgpack.unpackb(data, strict_map_key=False)
