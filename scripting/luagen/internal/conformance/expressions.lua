#!lua
-- ARGV  two integers and a string
---@module 'constants'
local a, b, text = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local low, high = math.min(a, b), math.max(a, b)
low, high = high, low
local sum = 0
for i = a, b, 3 do
  sum = sum + i
  if sum > 20 then
    break
  end
end
---@type string|false
local optional = false
if a > 0 then
  optional = text
end
local byte, word = struct.unpack('>BI5', struct.pack('>c0BI5', text, math.abs(a), b), #text + 1)
return {
  struct.pack('<ddd', a % (b + 0.5), 1 / 2 + a / 4, -a * b - 0.25),
  struct.pack('<ddd', ONE_TENTH + 0.2, 0.1 * 3, -0.1 - 0.7), ESCAPED_BYTES,
  math.floor(a / 4), math.ceil(a / 4), a / 4, low, high, sum, byte, word,
  string.sub(text, a), string.sub(text, a, b), #(text .. 'x' .. text),
  optional or 'absent', optional == text, not optional, a < b and 'less' or (a == b and 'equal' or 'greater'),
  {a ~= b or a > 0 and b > 0, KEYS},
}
