-- Starts a document. ARGV: its head, then the snapshot's parts. Returns 0 if it exists.

local head, log, lock, snapshot, blobs = unpack(KEYS)
if redis.call('EXISTS', head) == 1 then
  return 0
end
redis.call('UNLINK', log, lock, snapshot, blobs)
for _, item in ipairs(ARGV) do
  redis.call('RPUSH', snapshot, item)
end
redis.call('SET', head, ARGV[1])
return 1
