#!lua
-- Applies one post to every period.
--
-- KEYS  as in revision.lua, then with a request id: the idempotency record, the player's
--       reply list, and the board's replies marker
-- ARGV  1 to 3 as in revision.lua  4 the operator, or 'replay' to return only an earlier reply
--       5 the player  6 the score  7 the metadata  8 for add: the bounds of add_scores
--       9 with a request id: the prefix of the reply  10 and its id
-- Reply ARGV[9], then the result of update_period for each period. Or the number of a
--       column that would leave its bounds, or 0 if there is nothing to replay. For a
--       repeated request id: the first reply, '' if the player has none, or an array that
--       holds an inline record.
---@module 'clock'
---@module 'entry'
---@module 'idempotency'
---@module 'revision'
---@module 'score'

--- Returns the period's id from its key, which ends with ':ID:ranks'.
---@param members_key string
---@return string
local function get_period_id(members_key)
  local start = -7
  while string.sub(members_key, start - 1, start - 1) ~= ':' do
    start = start - 1
  end
  return string.sub(members_key, start, -7)
end

--- Gives the player a score, unless they have it or, with the operator best, a better one.
---@param base number
---@param score string
---@param now number the time, or 0 if it has not been read yet
---@return string result packed: rank, position, previous rank, total, whether it changed, score
---@return number now
local function update_period(base, score, now)
  local ranking, player = ARGV[3], ARGV[5]
  local entry = redis.call('HGET', KEYS[base + 1], player)
  local is_changed, rank, position, previous_rank = true, 0, 0, -1
  if entry then
    local stored_score, member = string.sub(entry, 1, -1 - TIMESTAMP_SIZE), entry .. player
    previous_rank = get_rank(base, ranking, stored_score, member)
    is_changed = score ~= stored_score and (ARGV[4] ~= 'best' or is_better(score, stored_score))
    if is_changed then
      remove_member(base, ranking, stored_score, member)
    else
      score, rank = stored_score, previous_rank
      position = ranking == 'ordinal' and rank or redis.call('ZLEXCOUNT', KEYS[base], '-', '(' .. member)
    end
  end

  if is_changed then
    now = now > 0 and now or get_time()
    local new_entry, better_count, new_position = create_entry(base, score, now)
    insert_entry(base, ranking, new_entry, player, ARGV[7])
    position = new_position
    rank = ranking == 'dense' and get_rank(base, ranking, score, '') or (ranking == 'ordinal' and position or better_count)
  end

  local total = redis.call('ZCARD', KEYS[base])
  if total == 1 and not entry then
    redis.call('SADD', KEYS[2], get_period_id(KEYS[base]))
  end
  return struct.pack('>I4I4I4I4Bc0', rank + 1, position + 1, previous_rank + 1, total, is_changed and 1 or 0, score), now
end

if not is_revision_current() then
  return false
end

local operator, has_request_id, last_period = ARGV[4], #ARGV > 8, #KEYS - 3
if has_request_id then
  local record = redis.call('GET', KEYS[#KEYS - 2])
  if record then
    redis.call('SET', KEYS[#KEYS - 2], record, 'KEEPTTL') -- WAIT covers only its own connection's writes.
    if #record > 5 then
      return {record}
    end
    return find_reply(KEYS[#KEYS - 1], record, ARGV[10])
  elseif operator == 'replay' then
    return 0
  end
end

-- Sums are checked in every period before any is written.
local score, sums = ARGV[6], ''
if operator == 'add' then
  for base = FIRST_PERIOD, last_period, 4 do
    local sum, failed_column = add_scores(score, redis.call('HGET', KEYS[base + 1], ARGV[5]), ARGV[8])
    if failed_column > 0 then
      return failed_column
    end
    sums = sums .. sum
  end
end

local reply, now = has_request_id and ARGV[9] or '', 0
for base = FIRST_PERIOD, last_period, 4 do
  if operator == 'add' then
    score, sums = string.sub(sums, 1, #score), string.sub(sums, #score + 1)
  end
  local result = ''
  result, now = update_period(base, score, now)
  reply = reply == '' and result or reply .. result
end

if has_request_id then
  local seconds = math.floor((now > 0 and now or get_time()) / 1000000)
  redis.call('SET', KEYS[#KEYS - 2], append_reply(KEYS[#KEYS - 1], ARGV[10], reply, seconds), 'EX', RECORD_TTL_SECONDS)
  redis.call('SET', KEYS[#KEYS], '', 'EX', RECORD_TTL_SECONDS)
end
return reply
