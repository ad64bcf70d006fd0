//go:build linux

package main

import "github.com/tollboard/tollboard/store"

// peerScripts are loaded before a comparison starts. The leaderboard scripts return the ranks and
// totals that Tollboard returns, with the fewest commands, in a flat array.
var peerScripts = []*store.Script{
	limiterScript, quotaScript, postScript, idempotentPostScript, multiPeriodPostScript, lookupScript, pageScript, aroundScript, scoreRankScript, friendsScript,
}

// limiterScript is the minimal sliding window commonly run on Redis.
var limiterScript = store.NewScript("limiter", `#!lua
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, ARGV[1])
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 1 end
redis.call('ZADD', KEYS[1], ARGV[2], ARGV[4])
redis.call('PEXPIRE', KEYS[1], 60000)
return 0`)

// quotaScript is limiterScript with a monthly quota.
var quotaScript = store.NewScript("quota", `#!lua
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, ARGV[1])
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 1 end
if tonumber(redis.call('GET', KEYS[2]) or 0) >= tonumber(ARGV[5]) then return 1 end
redis.call('ZADD', KEYS[1], ARGV[2], ARGV[4])
redis.call('PEXPIRE', KEYS[1], 60000)
if redis.call('INCR', KEYS[2]) == 1 then redis.call('EXPIRE', KEYS[2], 2678400) end
return 0`)

// postScript takes a score and a player, and returns the rank and the total.
var postScript = store.NewScript("post", `#!lua
redis.call('ZADD', KEYS[1], 'GT', ARGV[1], ARGV[2])
return {redis.call('ZREVRANK', KEYS[1], ARGV[2]), redis.call('ZCARD', KEYS[1])}`)

// idempotentPostScript is postScript with an idempotency record in KEYS[2] and metadata in KEYS[3].
var idempotentPostScript = store.NewScript("idempotent_post", `#!lua
local record = redis.call('GET', KEYS[2])
if record then return cmsgpack.unpack(record) end
if redis.call('ZADD', KEYS[1], 'GT', 'CH', ARGV[1], ARGV[2]) == 1 then redis.call('HSET', KEYS[3], ARGV[2], ARGV[3]) end
local reply = {redis.call('ZREVRANK', KEYS[1], ARGV[2]), redis.call('ZCARD', KEYS[1])}
redis.call('SET', KEYS[2], cmsgpack.pack(reply), 'EX', 86400)
return reply`)

// multiPeriodPostScript is postScript for each key.
var multiPeriodPostScript = store.NewScript("multi_period_post", `#!lua
local reply = {}
for i, key in ipairs(KEYS) do
  redis.call('ZADD', key, 'GT', ARGV[1], ARGV[2])
  reply[2 * i - 1], reply[2 * i] = redis.call('ZREVRANK', key, ARGV[2]), redis.call('ZCARD', key)
end
return reply`)

// lookupScript takes a player, and returns the rank, the score and the total.
var lookupScript = store.NewScript("lookup", `#!lua flags=no-writes
local reply = redis.call('ZREVRANK', KEYS[1], ARGV[1], 'WITHSCORE')
reply[3] = redis.call('ZCARD', KEYS[1])
return reply`)

// pageScript takes the first and last index, and returns the entries and the total.
var pageScript = store.NewScript("page", `#!lua flags=no-writes
local reply = redis.call('ZREVRANGE', KEYS[1], ARGV[1], ARGV[2], 'WITHSCORES')
reply[#reply + 1] = redis.call('ZCARD', KEYS[1])
return reply`)

// aroundScript takes a player, and returns five entries, the rank of the first and the total.
var aroundScript = store.NewScript("around", `#!lua flags=no-writes
local start = math.max(redis.call('ZREVRANK', KEYS[1], ARGV[1]) - 2, 0)
local reply = redis.call('ZREVRANGE', KEYS[1], start, start + 4, 'WITHSCORES')
reply[#reply + 1] = start
reply[#reply + 1] = redis.call('ZCARD', KEYS[1])
return reply`)

// scoreRankScript takes an exclusive lower bound, and returns the number of better scores and the total.
var scoreRankScript = store.NewScript("score_rank", `#!lua flags=no-writes
return {redis.call('ZCOUNT', KEYS[1], ARGV[1], 'inf'), redis.call('ZCARD', KEYS[1])}`)

// friendsScript takes players, and returns the total, then the rank and score of each. It does not sort them.
var friendsScript = store.NewScript("friends", `#!lua flags=no-writes
local reply = {redis.call('ZCARD', KEYS[1])}
for i, player in ipairs(ARGV) do
  reply[2 * i], reply[2 * i + 1] = unpack(redis.call('ZREVRANK', KEYS[1], player, 'WITHSCORE'))
end
return reply`)

// formatScriptCommand returns an EVALSHA command. arguments starts with the key count.
func formatScriptCommand(script *store.Script, arguments string) string {
	return "EVALSHA " + script.SHA + " " + arguments
}

func formatLimiterCommand(key string) string {
	return formatScriptCommand(limiterScript, "1 "+key+" {cutoff} {now} 100 {i}")
}

var (
	postCommand   = formatScriptCommand(postScript, "1 arena {v} p{k}")
	lookupCommand = formatScriptCommand(lookupScript, "1 arena p{k}")
)
