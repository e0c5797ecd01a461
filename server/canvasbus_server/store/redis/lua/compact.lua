-- Replaces the snapshot and trims the log, if the log passed through the new snapshot's position.
-- ARGV: the first revision to keep, the snapshot's position, then its parts.

local log, snapshot = unpack(KEYS)

local function parse(position)
  return string.match(position, '^(.*):(%d+):(%d+)$')
end

local stored = redis.call('LINDEX', snapshot, 0)
if not stored then
  return 0
end
local history, revision, hash = parse(ARGV[2])
local stored_history, stored_revision = parse(stored)
if history ~= stored_history or tonumber(revision) <= tonumber(stored_revision) then
  return 0
end
local entry = redis.call('XRANGE', log, revision, revision)[1]
if not entry or cmsgpack.unpack(entry[2][2])[4] ~= tonumber(hash) then
  return 0
end

redis.call('UNLINK', snapshot)
for at = 2, #ARGV do
  redis.call('RPUSH', snapshot, ARGV[at])
end
redis.call('XTRIM', log, 'MINID', ARGV[1])
return 1
