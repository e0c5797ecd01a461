"""Live documents. An edit travels through these files in this order:

session    decodes a socket's frames
sequencer  holds a document's submissions in order and puts each to the CommandBus
committer  writes the batches of all documents at once
room       publishes what was stored, and follows what other nodes store
audience   encodes a batch once for every socket's outbox
"""
