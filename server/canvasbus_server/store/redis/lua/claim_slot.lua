-- Takes one of a pool's slots for some milliseconds. Returns 0, or the milliseconds until one is free.

local pool, holder, limit, duration = KEYS[1], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

redis.call('ZREMRANGEBYSCORE', pool, '-inf', now)
if redis.call('ZCARD', pool) >= limit then
  return redis.call('ZRANGE', pool, 0, 0, 'WITHSCORES')[2] - now
end
redis.call('ZADD', pool, now + duration, holder)
redis.call('PEXPIREAT', pool, redis.call('ZRANGE', pool, -1, -1, 'WITHSCORES')[2])
return 0
