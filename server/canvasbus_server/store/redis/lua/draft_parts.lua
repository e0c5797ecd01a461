-- Adds items to a snapshot's draft. ARGV: the seconds to keep it, then the items. Unlike RPUSH, a script can
-- run when memory is full, and a snapshot is what lets the log be trimmed.

for at = 2, #ARGV do
  redis.call('RPUSH', KEYS[1], ARGV[at])
end
return redis.call('EXPIRE', KEYS[1], ARGV[1])
