-- Takes a drafted snapshot and trims the log, if the log passed through the draft's position.
-- ARGV: the first revision to keep, and how many items the draft should hold.

local log, snapshot, draft = unpack(KEYS)

local function position_of(key)
  return string.match(redis.call('LINDEX', key, 0) or '', '^(.*):(%d+):(%d+)$')
end

local function is_newer_and_in_the_log()
  local history, revision, hash = position_of(draft)
  local stored_history, stored_revision = position_of(snapshot)
  if history ~= stored_history or tonumber(revision) <= tonumber(stored_revision) then
    return false
  end
  local entry = redis.call('XRANGE', log, revision, revision)[1]
  return entry and cmsgpack.unpack(entry[2][2])[4] == tonumber(hash)
end

if redis.call('LLEN', draft) == tonumber(ARGV[2]) and is_newer_and_in_the_log() then
  redis.call('PERSIST', draft)
  redis.call('RENAME', draft, snapshot)
  return redis.call('XTRIM', log, 'MINID', ARGV[1])
end
return redis.call('UNLINK', draft)
