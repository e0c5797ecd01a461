"""The store for several processes. docs/redis.md describes its keys and what it promises.

store.py keeps the contract. Under it, appender.py writes the log and peers.py tells other nodes.
Every command goes through router.py to a shard.py that topology.py has found.
"""
