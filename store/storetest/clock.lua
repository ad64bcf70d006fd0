-- Shadows redis so that TIME and expiry follow the test's clock, which comes as
-- the last two arguments. Expiry times are stored a thousand years late: the
-- server never reaches them, and this prelude deletes the keys that are due.
local redis = (function(real)
  local micros, seconds = tonumber(table.remove(ARGV)), tonumber(table.remove(ARGV))
  local now, shift = seconds * 1000 + math.floor(micros / 1000), 31557600000000
  for i = 1, #KEYS do
    local at = real.call('PEXPIRETIME', KEYS[i])
    if at >= shift and at - shift < now then real.call('DEL', KEYS[i]) end
  end

  local units = {EXPIRE = 1000, PEXPIRE = 1, EXPIREAT = 1000, PEXPIREAT = 1, EX = 1000, PX = 1, EXAT = 1000, PXAT = 1}
  local function deadline(option, amount)
    return tonumber(amount) * units[option] + (option:sub(-2) == 'AT' and 0 or now)
  end
  local function shifted(at) return string.format('%.0f', at + shift) end

  local function shadow(call)
    local function run(name, ...)
      name = name:upper()
      if name == 'TIME' then
        return {string.format('%.0f', seconds), string.format('%.0f', micros)}
      elseif name == 'PTTL' or name == 'TTL' or name == 'PEXPIRETIME' or name == 'EXPIRETIME' then
        local at = call('PEXPIRETIME', ...)
        if at < 0 then return at end
        at = at - shift - (name:sub(-3) == 'TTL' and now or 0)
        return name:sub(1, 1) == 'P' and at or math.floor((at + 500) / 1000)
      elseif name == 'SETEX' or name == 'PSETEX' then
        local key, amount, value = ...
        return run('SET', key, value, name == 'SETEX' and 'EX' or 'PX', amount)
      elseif units[name] then
        local key, amount = ...
        local at = deadline(name, amount)
        local set = call('PEXPIREAT', key, shifted(at), select(3, ...))
        if set == 1 and at <= now then call('DEL', key) end
        return set
      elseif name == 'SET' or name == 'GETEX' then
        local args, at = {...}, now
        for i = name == 'SET' and 3 or 2, #args - 1 do
          local option = tostring(args[i]):upper()
          if units[option] then
            at = deadline(option, args[i + 1])
            args[i], args[i + 1] = 'PXAT', shifted(at)
            break
          end
        end
        local result = call(name, unpack(args))
        if at < now and call('PEXPIRETIME', args[1]) == at + shift then call('DEL', args[1]) end
        return result
      end
      return call(name, ...)
    end
    return run
  end
  return setmetatable({call = shadow(real.call), pcall = shadow(real.pcall)}, {__index = real})
end)(redis);
