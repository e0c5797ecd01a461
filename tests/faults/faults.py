"""Things that go wrong. Each does its harm while clients edit, and then puts the rig right again."""

import asyncio
import resource
import shutil
import signal
from contextlib import contextmanager

from tests.cluster.redis_setups import tell
from tests.faults.rig import REDIS_TIMEOUT, start_hub


async def pause(random, longest=0.6):
    await asyncio.sleep(random.uniform(0.1, longest))


async def command(server, *words):
    return await asyncio.to_thread(tell, server, *words)


async def some_primary(rig, random):
    return await asyncio.to_thread(rig.redis.primary_of, random.choice(rig.docs))


@contextmanager
def frozen(process):
    process.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.popen.send_signal(signal.SIGCONT)


async def kill_hub(rig, random):
    (hub := random.choice(rig.hubs)).kill()
    await start_hub(hub)


async def freeze_hub(rig, random):
    with frozen(random.choice(rig.hubs)):
        await asyncio.sleep(random.choice([0.2, 0.7, REDIS_TIMEOUT + 0.3]))


async def rolling_restart(rig, random):
    for hub in rig.hubs:
        await asyncio.to_thread(hub.kill, signal.SIGTERM)
        assert hub.popen.returncode == 0, hub.log.read_text()[-2_000:]
        await start_hub(hub)


async def cut_clients(rig, random):
    rig.front.cut()


async def lose_acknowledgements(rig, random):
    rig.front.swallow_replies()
    await pause(random, 0.3)
    rig.front.cut()


async def delay_submissions(rig, random):
    """Clients resend to another hub, and then the first copies arrive after all."""
    for late in await _cut_off_senders(rig.front, random):
        late.release()


async def delay_appends(rig, random):
    for late in await _cut_off_senders(random.choice(rig.links), random):
        late.release()


async def _cut_off_senders(proxy, random):
    senders = proxy.hold_requests()
    await pause(random, 0.3)
    for sender in senders:
        sender.transport.abort()
    await pause(random)
    return senders


async def lose_redis_replies(rig, random):
    (link := random.choice(rig.links)).swallow_replies()
    await pause(random, 0.3)
    link.cut()


async def cut_redis_connections(rig, random):
    await command(await some_primary(rig, random), "CLIENT", "KILL", "TYPE", random.choice(["normal", "pubsub"]))


async def delete_locks(rig, random):
    doc = random.choice(rig.docs)
    primary = await asyncio.to_thread(rig.redis.primary_of, doc)
    for _ in range(50):
        await command(primary, "DEL", f"canvasbus:{{{doc}}}:lock")


async def flush_scripts(rig, random):
    await command(await some_primary(rig, random), "SCRIPT", "FLUSH")


async def kill_redis(rig, random):
    (server := rig.redis.servers[0]).kill()
    await asyncio.to_thread(server.start)


async def freeze_redis(rig, random):
    with frozen(rig.redis.servers[0]):
        await asyncio.sleep(random.choice([0.7, REDIS_TIMEOUT + 0.3]))


async def fill_memory(rig, random):
    await command(server := rig.redis.servers[0], "CONFIG", "SET", "maxmemory", 1)
    await pause(random)
    await command(server, "CONFIG", "SET", "maxmemory", 0)


async def fill_disk(rig, random):
    """Redis exits rather than answer a write that it could not keep, and may leave half of one in its file."""
    server = rig.redis.servers[0]
    newest = max((server.folder / "appendonlydir").glob("*.incr.aof"), key=lambda path: int(path.name.split(".")[2]))
    limit = newest.stat().st_size + random.randrange(2_000)
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (limit, limit))
    await pause(random, 1)
    await kill_redis(rig, random)


async def restore_older_file(rig, random):
    server = rig.redis.servers[0]
    live, backup = server.folder / "appendonlydir", server.folder / "backup"
    with frozen(server):
        shutil.copytree(live, backup)
    await pause(random, 1.5)
    server.kill()
    shutil.rmtree(live)
    backup.rename(live)
    await asyncio.to_thread(server.start)


async def fail_over(rig, random):
    """The replica is first made to miss some writes, so that there is a tail to lose."""
    primary = await some_primary(rig, random)
    replica = await asyncio.to_thread(rig.redis.replica_of, primary)
    with frozen(replica):
        await command(primary, "CLIENT", "KILL", "TYPE", "replica")
        await pause(random, 0.8)
        primary.kill()
    await asyncio.to_thread(rig.redis.await_promotion, replica)
    await asyncio.to_thread(rig.redis.rejoin, primary, replica)


ANYWHERE = (kill_hub, freeze_hub, cut_clients, lose_acknowledgements, delay_submissions)
ANYWHERE += (cut_redis_connections, delete_locks, flush_scripts)
ON_ONE_REDIS = (rolling_restart, lose_redis_replies, delay_appends, kill_redis, freeze_redis, fill_memory)
ON_ONE_REDIS += (fill_disk,) if hasattr(resource, "prlimit") else ()
