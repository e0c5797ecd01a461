-- Appends one batch to each of many documents, or only checks their heads.
--
-- KEYS: each document's head, then each one's log, then each one's lock.
-- ARGV: the node, the packed appends, then the lease and the deadline in milliseconds.
-- Returns the documents that were not done, as (number, outcome), and the locks passed on, as (number, node).
--
-- The head is the fencing token: it alone keeps the log safe. The lock only makes turns fair. It is a queue
-- whose first node holds a lease, and it is stored only while nodes compete.

local FIELDS = 5 -- Of an append: expected head, wants lock, new head, last revision, batch.

local node, appends, lease, deadline = ARGV[1], cmsgpack.unpack(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if now >= deadline then
  return redis.error_reply('LATE the sender has stopped waiting for this append')
end

local count = #KEYS / 3
local heads = redis.call('MGET', unpack(KEYS, 1, count))
local locks = redis.call('MGET', unpack(KEYS, 2 * count + 1, 3 * count))
local new_heads, undone, turns = {}, {}, {}

local function write(number, at)
  local head, revision, batch = appends[at + 3], appends[at + 4], appends[at + 5]
  if not batch then
    return 'DONE'
  end
  -- One damaged key must not stop the script, or the batches before it would be left without their heads.
  if type(redis.pcall('XADD', KEYS[count + number], revision, 'batch', batch)) ~= 'string' then
    return 'FAILED'
  end
  new_heads[#new_heads + 1] = KEYS[number]
  new_heads[#new_heads + 1] = head
  return 'DONE'
end

-- A waiter keeps its place by asking again. The holder's time runs from when its turn began.
local function living(queue)
  local kept = {}
  for _, entry in ipairs(queue) do
    if now - entry.time < entry.lease then
      kept[#kept + 1] = entry
    end
  end
  return kept
end

local function place_in(queue)
  for place, entry in ipairs(queue) do
    if entry.node == node then
      return place
    end
  end
end

local function contend(number, at)
  local is_current, wants_lock, batch = heads[number] == appends[at + 1], appends[at + 2], appends[at + 5]
  local stored = locks[number] and cmsgpack.unpack(locks[number]) or {}
  local queue = living(stored)
  local place = place_in(queue)
  local may_write = #queue == 0 or place == 1
  local outcome
  if is_current and (may_write or not batch) then
    outcome = write(number, at)
    if place then
      table.remove(queue, place)
    end
  elseif wants_lock and heads[number] then
    outcome = may_write and 'BEHIND' or 'LOCKED'
    if place ~= 1 then
      queue[place or #queue + 1] = { node = node, time = now, lease = lease }
    end
  else
    return 'BEHIND'
  end
  local holder, key = queue[1], KEYS[2 * count + number]
  if not holder then
    redis.call('DEL', key)
    return outcome
  end
  if holder ~= stored[1] then
    holder.time = now
    if holder.node ~= node then
      turns[#turns + 1] = { number, holder.node }
    end
  end
  local longest = 0
  for _, entry in ipairs(queue) do
    longest = math.max(longest, entry.lease)
  end
  redis.call('SET', key, cmsgpack.pack(queue), 'PX', longest)
  return outcome
end

for number = 1, count do
  local at = (number - 1) * FIELDS
  local is_uncontended = heads[number] == appends[at + 1] and not locks[number]
  local outcome = (is_uncontended and write or contend)(number, at)
  if outcome ~= 'DONE' then
    undone[#undone + 1] = { number, outcome }
  end
end
if #new_heads > 0 then
  redis.call('MSET', unpack(new_heads))
end
return { undone, turns }
