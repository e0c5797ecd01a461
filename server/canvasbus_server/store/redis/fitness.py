"""The start-up check: a Redis that could forget an acknowledged write is refused, with the fix."""

from redis.exceptions import ResponseError

from canvasbus.core.errors import StorageError
from canvasbus_server.settings.redis import RedisSettings
from canvasbus_server.store.redis.shard import Shard

_OLDEST_VERSION = 7  # Scripts with flags.
_OPT_OUT = "CANVASBUS_REDIS_DURABILITY=relaxed"


async def check_fitness(shard: Shard, settings: RedisSettings) -> None:
    facts = await _facts(shard)
    if facts.get("redis_mode", facts.get("server_mode")) == "sentinel":
        raise StorageError(f"{shard.name} is a Sentinel: use redis+sentinel://HOST:PORT/NAME")
    if int((version := facts.get("redis_version", "7")).partition(".")[0]) < _OLDEST_VERSION:
        raise StorageError(f"{shard.name} is version {version}; canvasbus needs Redis {_OLDEST_VERSION} or Valkey")
    if facts.get("role") == "slave":
        raise StorageError(f"{shard.name} is a replica: name its primary")
    if (found := int(facts.get("connected_slaves", wanted := settings.redis_replicas))) < wanted:
        raise StorageError(f"{shard.name} has {found} replicas, fewer than the {wanted} of CANVASBUS_REDIS_REPLICAS")
    # Eviction takes a document's keys one by one, which is worse than losing a tail. It has no opt-out.
    if (policy := facts.get("maxmemory_policy", "noeviction")).startswith("allkeys"):
        raise StorageError(f"{shard.name} may evict documents ({policy}): set `maxmemory-policy noeviction`")
    if settings.redis_durability == "strict":
        _check_durability(shard.name, facts)


def _check_durability(name: str, facts: dict[str, str]) -> None:
    fixes = [
        f"`{option} {wanted}`"
        for option, wanted in (
            ("appendonly", "yes"),
            ("appendfsync", "always"),
            ("no-appendfsync-on-rewrite", "no"),
            ("maxmemory-policy", "noeviction"),
        )
        if facts.get(option, wanted) != wanted
    ]
    if fixes:
        raise StorageError(
            f"{name} could forget acknowledged edits: set {' and '.join(fixes)} in its configuration, "
            f"or accept that a crash loses the latest edits with {_OPT_OUT}"
        )
    if "appendfsync" not in facts:
        raise StorageError(
            f"{name} forbids CONFIG GET, so canvasbus cannot tell whether it keeps acknowledged edits: have your "
            f"provider write every change to disk (`appendfsync always`) or to replicas, then set {_OPT_OUT}"
        )


async def _facts(shard: Shard) -> dict[str, str]:
    """Whatever INFO and CONFIG will tell. Hosted services often forbid the second."""
    facts = {}
    if not isinstance(info := await shard.ask("INFO"), ResponseError):
        facts = dict(line.partition(":")[::2] for line in info.decode(errors="replace").splitlines())
    if facts.get("aof_enabled") == "0":
        facts["appendonly"] = "no"
    if "maxmemory_policy" in facts:
        facts["maxmemory-policy"] = facts["maxmemory_policy"]
    if isinstance(config := await shard.ask("CONFIG", "GET", "*append*"), list):
        words = [word.decode() for word in config]
        facts.update(zip(words[::2], words[1::2], strict=True))
    return facts
