-- Makes all of a change, or none of it if a key no longer has the value that it was planned on.
-- Returns the count of changes before this one, and those keys. "" stands for a missing key.
local call, ARGV = redis.call, ARGV
local pending, changes = KEYS[1], KEYS[2]
local keep, forget_before, last_too_many = ARGV[1], ARGV[2], tostring(-1 - ARGV[3])
local CHUNK = 1000 -- Lua's stack bounds the arguments of one call.

-- The other arguments are tables, each given as its number of rows and then column by column.
local next_table = 4
local function take(columns)
  local rows, first = tonumber(ARGV[next_table]), next_table + 1
  next_table = first + rows * columns
  return first, first + rows - 1, rows
end

local count, changed = tonumber(call('GET', changes) or 0), {}
local first, last, rows = take(2) -- Key, expected value.
for from = first, last, CHUNK do
  local found = call('MGET', unpack(ARGV, from, math.min(from + CHUNK - 1, last)))
  for offset = 1, #found do
    local at = from + offset - 1
    if (found[offset] or '') ~= ARGV[at + rows] then changed[#changed + 1] = ARGV[at] end
  end
end
if #changed > 0 then return {count, changed} end

-- A full Redis refuses only a script's first write, and only one that allocates, as this does.
call('SET', changes, count + 1, 'PX', keep)

first, last, rows = take(2) -- Pending entry, when it is due.
for at = first, last do call('ZADD', pending, ARGV[at + rows], ARGV[at]) end
if rows > 0 then call('PEXPIRE', pending, keep) end

first, last, rows = take(2) -- Key, value.
for at = first, last do
  local key, value = ARGV[at], ARGV[at + rows]
  if value == '' then call('DEL', key) else call('PSETEX', key, keep, value) end
end

first, last, rows = take(2) -- Restored key, what is left of its life.
for at = first, last do call('PEXPIRE', ARGV[at], ARGV[at + rows]) end

first, last, rows = take(2) -- Index, member to take out.
for at = first, last do call('ZREM', ARGV[at], ARGV[at + rows]) end

first, last, rows = take(3) -- Index, member to put in, its time.
for at = first, last do
  local index = ARGV[at]
  local is_old = call('PEXPIRE', index, keep) == 1
  call('ZADD', index, ARGV[at + 2 * rows], ARGV[at + rows])
  if not is_old then
    call('PEXPIRE', index, keep)
  else
    call('ZREMRANGEBYSCORE', index, '-inf', forget_before)
    call('ZREMRANGEBYRANK', index, '0', last_too_many)
  end
end

first, last = take(1) -- Pending entry that is done.
for at = first, last do call('ZREM', pending, ARGV[at]) end
return {count, changed}
