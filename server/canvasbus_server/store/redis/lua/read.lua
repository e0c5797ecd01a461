-- Returns the head, then the batches from a revision on until they fill a size. Empty if there is no document.

local head, log = unpack(KEYS)
local start, room = ARGV[1], tonumber(ARGV[2])
local page = { redis.call('GET', head) or nil }
local step, largest = 1, 1

while page[1] do
  local entries = redis.call('XRANGE', log, start, '+', 'COUNT', step)
  for _, entry in ipairs(entries) do
    local batch = entry[2][2]
    page[#page + 1] = batch
    room, largest = room - #batch, math.max(largest, #batch)
    if room <= 0 then
      return page
    end
  end
  if #entries < step then
    break
  end
  -- Batches differ in size a thousandfold, so the step grows only as far as those seen so far allow.
  start, step = '(' .. entries[step][1], math.min(4 * step, 64, math.ceil(room / largest))
end
return page
