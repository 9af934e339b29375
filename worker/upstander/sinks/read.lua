-- Returns name, value, name, value... for each name that exists as a key under the prefix.
local prefix, names = ARGV[1], cmsgpack.unpack(ARGV[2])
local CHUNK = 1000 -- Lua's stack bounds the arguments of one call.
local found = {}
for first = 1, #names, CHUNK do
  local keys = {}
  for index = first, math.min(first + CHUNK - 1, #names) do
    keys[index - first + 1] = prefix .. names[index]
  end
  for offset, value in ipairs(redis.call('MGET', unpack(keys))) do
    if value then
      found[#found + 1] = names[first + offset - 1]
      found[#found + 1] = value
    end
  end
end
return found
