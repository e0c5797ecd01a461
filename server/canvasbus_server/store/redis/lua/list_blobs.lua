-- Returns the name and size of each blob whose field starts with ARGV[1].

local blobs, prefix, found = KEYS[1], ARGV[1], {}
for _, field in ipairs(redis.call('HKEYS', blobs)) do
  if string.sub(field, 1, #prefix) == prefix then
    found[#found + 1] = { string.sub(field, #prefix + 1), redis.call('HSTRLEN', blobs, field) }
  end
end
return found
