-- Keeps bytes beside a document. ARGV: the field and the bytes. Returns 0 if there is no document.

local head, blobs = unpack(KEYS)
if redis.call('EXISTS', head) == 0 then
  return 0
end
redis.call('HSET', blobs, ARGV[1], ARGV[2])
return 1
