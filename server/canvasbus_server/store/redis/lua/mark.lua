-- A write that means nothing. WAIT covers only a connection's own writes; after this one, it also covers
-- whatever the connection has read.

return redis.call('SET', KEYS[1], '', 'PX', 1000)
