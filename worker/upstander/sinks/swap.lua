-- Makes all of a change, or none of it if a key no longer has the value that it was planned on.
-- Returns the count of changes before this one, and those keys. "" stands for a missing key.
local pending, changes = KEYS[1], KEYS[2]
local now, keep, index_size = ARGV[1], ARGV[2], ARGV[3]
local expected, values, ages, links, unlinks, due, done = unpack(cmsgpack.unpack(ARGV[4]))

local count, changed = tonumber(redis.call('GET', changes) or 0), {}
for key, value in pairs(expected) do
  if (redis.call('GET', key) or '') ~= value then changed[#changed + 1] = key end
end
if #changed > 0 then return {count, changed} end

-- A full Redis refuses only a script's first write, and only one that allocates, as this does.
redis.call('SET', changes, count + 1, 'PX', keep)
for entry, at in pairs(due) do
  redis.call('ZADD', pending, at, entry)
  redis.call('PEXPIRE', pending, keep)
end
for key, value in pairs(values) do
  if value == '' then
    redis.call('DEL', key)
  else
    redis.call('SET', key, value, 'PX', math.max(keep - (ages[key] or 0), 1))
  end
end
for _, link in ipairs(unlinks) do redis.call('ZREM', link[1], link[2]) end
for index, members in pairs(links) do
  for _, member in ipairs(members) do redis.call('ZADD', index, now - (ages[member] or 0), member) end
  if redis.call('ZCARD', index) > 1 then
    redis.call('ZREMRANGEBYRANK', index, 0, -1 - index_size)
    redis.call('ZREMRANGEBYSCORE', index, '-inf', now - keep)
  end
  redis.call('PEXPIRE', index, keep)
end
for _, entry in ipairs(done) do redis.call('ZREM', pending, entry) end
return {count, changed}
