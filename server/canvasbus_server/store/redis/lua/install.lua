-- Puts a drafted document in place. Returns 0 if one is there that may not be replaced.
-- KEYS: the document's five keys, then the draft's five. ARGV: the head, whether to replace, and how many
-- batches, snapshot items and blobs the draft should hold.

local HEAD, LOG, SNAPSHOT, BLOBS, DRAFT = 1, 2, 4, 5, 5

if ARGV[2] == '0' and redis.call('EXISTS', KEYS[HEAD]) == 1 then
  return 0
end
if redis.call('XLEN', KEYS[DRAFT + LOG]) ~= tonumber(ARGV[3])
  or redis.call('LLEN', KEYS[DRAFT + SNAPSHOT]) ~= tonumber(ARGV[4])
  or redis.call('HLEN', KEYS[DRAFT + BLOBS]) ~= tonumber(ARGV[5]) then
  return redis.error_reply('ERR part of the document was lost on its way; try again')
end

redis.call('UNLINK', unpack(KEYS, 1, DRAFT))
for _, key in ipairs({ LOG, SNAPSHOT, BLOBS }) do
  if redis.call('PERSIST', KEYS[DRAFT + key]) == 1 then
    redis.call('RENAME', KEYS[DRAFT + key], KEYS[key])
  end
end
redis.call('SET', KEYS[HEAD], ARGV[1])
return 1
