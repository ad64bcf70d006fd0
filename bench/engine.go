//go:build linux

package main

import (
	"slices"
	"strings"
)

// A commandFamily is a group of commands that are timed on the same data, in this order.
type commandFamily struct {
	// keys is the number that {k} is drawn from.
	keys            int
	preloadCommands []preloadCommand
	rows            []commandRow
}

// A preloadCommand is a command that is sent requests times, cycling through the keys.
type preloadCommand struct {
	line           string
	keys, requests int
}

// A commandRow is a command, its expected reply prefix, and the requests per round in thousands.
type commandRow struct {
	line, expected string
	thousands      int
}

// defaultCommandTarget is the ratio that a command must reach, unless it is in headlineCommands.
const defaultCommandTarget = 0.8

// headlineCommands holds the target ratio of each command that is a headline row.
var headlineCommands = map[string]float64{
	"GET key:{k}": 1.2, "SET key:{k} value": 1.2, "ZADD z {v} member:{k}": 2, "ZREVRANK z member:{k}": 2,
}

var (
	// longValues expands what would not fit in a line.
	longValues = strings.NewReplacer("{1KB}", strings.Repeat("x", 1<<10), "{16KB}", strings.Repeat("x", 16<<10))
	// rowNames writes placeholders as capital letters.
	rowNames = strings.NewReplacer("{k}", "K", "{v}", "V", "{i}", "I", "{", "<", "}", ">")
)

// preloadEachKey sends line the given number of times for each key.
func preloadEachKey(keys, times int, line string) preloadCommand {
	return preloadCommand{line, keys, keys * times}
}

const smallKeyCount = 10_000

var commandFamilies = []commandFamily{
	{million, []preloadCommand{preloadEachKey(million, 1, "SET key:{k} value")}, []commandRow{
		{"GET key:{k}", "$5", 500},
		{"SET key:{k} value", "+OK", 500},
		{"MGET key:{k} key:{k} key:{k} key:{k}", "*4", 100},
		{"MSET key:{k} value key:{k} value key:{k} value key:{k} value", "+OK", 60},
		{"SETNX key:{k} value", ":0", 200},
		{"EXISTS key:{k}", ":1", 200},
		{"TYPE key:{k}", "+string", 200},
		{"RANDOMKEY", "$", 60},
		{"SCAN {v} COUNT 100", "*2", 5},
		{"EXPIRE key:{k} 1000", ":1", 150},
		{"SET key:{k} value EX 1000", "+OK", 150},
		{"GETEX key:{k} PERSIST", "$5", 150},
		{"COPY key:{k} copy:{k} REPLACE", ":1", 100},
		{"MOVE copy:{k} 1", ":", 150},
		{"DEL key:{k}", ":", 150},
	}},
	{100_000, []preloadCommand{preloadEachKey(100_000, 1, "SET big:{k} {1KB}"), preloadEachKey(100_000, 1, "SET n:{k} 0 EX 1000")}, []commandRow{
		{"TTL n:{k}", ":", 200},
		{"INCR n:{k}", ":", 200},
		{"INCRBYFLOAT n:{k} 0.1", "$", 80},
		{"APPEND log:{k} x", ":", 200},
		{"GET big:{k}", "$1024", 80},
		{"SET big:{k} {1KB}", "+OK", 80},
		{"GETRANGE big:{k} 100 199", "$100", 150},
		{"SETRANGE big:{k} 100 value", ":1024", 150},
		{"BITCOUNT big:{k}", ":", 100},
	}},
	{1000, []preloadCommand{preloadEachKey(1000, 1, "SET page:{k} {16KB}"), preloadEachKey(1000, 14, "APPEND text:{k} {v}"), preloadEachKey(1, 1, "SETBIT bits 2000000 1")}, []commandRow{
		{"GET page:{k}", "$16384", 10},
		{"SET page:{k} {16KB}", "+OK", 10},
		{"LCS text:{k} text:{k} LEN", ":", 4},
		{"BITOP XOR mixed page:{k} page:{k}", ":16384", 20},
		{"BITOP AND mixed page:{k} page:{k}", ":16384", 20},
		{"BITPOS bits 1", ":2000000", 4},
		{"SETBIT bits {v} 1", ":", 200},
		{"GETBIT bits {v}", ":", 200},
	}},

	{million, []preloadCommand{preloadEachKey(million, 1, "HSET h field:{k} value")}, []commandRow{
		{"HGET h field:{k}", "$5", 200},
		{"HMGET h field:{k} field:{k} field:{k} field:{k}", "*4", 60},
		{"HSET h field:{k} {v}", ":0", 200},
		{"HRANDFIELD h 5 WITHVALUES", "*10", 15},
		{"HSCAN h {v} COUNT 100", "*2", 4},
		{"HDEL h field:{k}", ":", 150},
	}},
	{smallKeyCount, []preloadCommand{preloadEachKey(smallKeyCount, 1, "HSET user:{k} a 1 b 2 c 3"), preloadEachKey(smallKeyCount, 100, "HSET wide:{k} f{v} value")}, []commandRow{
		{"HSET user:{k} a {v} b {v} c {v}", ":0", 150},
		{"HGETALL user:{k}", "*6", 150},
		{"HINCRBY user:{k} a 1", ":", 150},
		{"HINCRBYFLOAT user:{k} b 0.1", "$", 80},
		{"HEXISTS wide:{k} f{v}", ":", 80},
		{"HGETALL wide:{k}", "*", 15},
		{"HRANDFIELD wide:{k}", "$", 80},
	}},

	{million, []preloadCommand{preloadEachKey(million, 1, "SADD s member:{k}")}, []commandRow{
		{"SISMEMBER s member:{k}", ":1", 200},
		{"SMISMEMBER s member:{k} member:{k} member:{k} member:{k}", "*4", 60},
		{"SRANDMEMBER s", "$", 60},
		{"SSCAN s {v} COUNT 100", "*2", 5},
		{"SADD s other:{k}", ":", 150},
		{"SMOVE s moved member:{k}", ":", 80},
		{"SREM s other:{k}", ":", 150},
		{"SPOP s", "$", 50},
	}},
	{smallKeyCount, []preloadCommand{preloadEachKey(smallKeyCount, 50, "SADD ids:{k} {v}"), preloadEachKey(smallKeyCount, 20, "SADD tags:{k} t{v}")}, []commandRow{
		{"SMEMBERS ids:{k}", "*", 40},
		{"SINTER ids:{k} ids:{k}", "*", 40},
		{"SUNION ids:{k} ids:{k}", "*", 10},
		{"SDIFFSTORE result ids:{k} ids:{k}", ":", 15},
		{"SADD ids:{k} {v}", ":", 150},
		{"SMEMBERS tags:{k}", "*", 60},
		{"SRANDMEMBER tags:{k} 5", "*5", 60},
		{"SINTERCARD 2 tags:{k} tags:{k}", ":", 30},
		{"SDIFF tags:{k} tags:{k}", "*", 15},
		{"SUNIONSTORE result tags:{k} tags:{k}", ":", 10},
		{"SADD tags:{k} t{v}", ":", 100},
		{"SPOP tags:{k} 2", "*", 50},
	}},

	{million, []preloadCommand{preloadEachKey(million, 1, "ZADD z {v} member:{k}")}, []commandRow{
		{"ZADD z {v} member:{k}", ":0", 100},
		{"ZREVRANK z member:{k}", ":", 150},
		{"ZSCORE z member:{k}", "$", 200},
		{"ZINCRBY z 1 member:{k}", "$", 60},
		{"ZCOUNT z {v} +inf", ":", 60},
		{"ZRANGE z {v} +inf BYSCORE LIMIT 0 10", "*", 40},
		{"ZREVRANGE z 0 99 WITHSCORES", "*200", 10},
		{"ZRANGESTORE top z 0 999", ":1000", 1},
		{"ZRANDMEMBER z", "$", 50},
		{"ZSCAN z {v} COUNT 100", "*2", 3},
		{"ZREM z member:{k}", ":", 50},
		{"ZPOPMIN z", "*2", 100},
		{"ZREMRANGEBYRANK z -5 -1", ":5", 15},
	}},
	{smallKeyCount, []preloadCommand{preloadEachKey(smallKeyCount, 30, "ZADD board:{k} {v} p{v}"), preloadEachKey(smallKeyCount, 30, "ZADD words:{k} 0 w{v}")}, []commandRow{
		{"ZRANGE board:{k} 0 9 WITHSCORES", "*20", 60},
		{"ZRANGE words:{k} [w{v} + BYLEX LIMIT 0 10", "*", 60},
		{"ZLEXCOUNT words:{k} - [w{v}", ":", 100},
		{"ZUNION 2 board:{k} board:{k} WITHSCORES", "*", 6},
		{"ZINTER 2 board:{k} board:{k}", "*", 20},
		{"ZDIFFSTORE result 2 board:{k} board:{k}", ":", 8},
		{"ZADD board:{k} {v} p{v}", ":", 100},
		{"ZINCRBY board:{k} 0.5 ada", "$", 80},
		{"ZMPOP 1 board:{k} MAX", "*2", 60},
	}},

	{smallKeyCount, []preloadCommand{preloadEachKey(1, 2*million, "RPUSH l item:{v}"), preloadEachKey(smallKeyCount, 50, "RPUSH queue:{k} item:{v}")}, []commandRow{
		{"LPUSH l item:{v}", ":", 200},
		{"LRANGE l 0 99", "*100", 30},
		{"LINDEX l {v}", "$", 10},
		{"LSET l {v} item:{v}", "+OK", 10},
		{"LMOVE l l LEFT RIGHT", "$", 150},
		{"RPOP l", "$", 200},
		{"BLPOP l 1", "*2", 150},
		{"RPUSH jobs {1KB}", ":", 50},
		{"LPOP jobs", "$1024", 50},
		{"LPOS queue:{k} item:{v} COUNT 0", "*", 100},
		{"LREM queue:{k} 0 item:{v}", ":", 100},
		{"LSET queue:{k} 25 pivot", "+OK", 100},
		{"LINSERT queue:{k} BEFORE pivot item:{v}", ":", 80},
		{"LTRIM queue:{k} 0 -2", "+OK", 100},
		{"RPUSH queue:{k} item:{v} item:{v}", ":", 150},
		{"LPOP queue:{k} 2", "*2", 40},
	}},
}

// newRESPComparison returns a comparison over RESP in which both sides get the same data.
func newRESPComparison(durability durabilityMode, preloadCommands []preloadCommand, workloads ...workload) comparison {
	buildPreloads := func() (all []preload) {
		for _, f := range preloadCommands {
			all = append(all, preload{newRESPTraffic(longValues.Replace(f.line), "").withKeys(f.keys, sequential), f.requests})
		}
		return all
	}
	return comparison{durability: durability, ourPreloads: buildPreloads(), peerPreloads: buildPreloads(), workloads: workloads}
}

func (r commandRow) buildWorkload(keys int) workload {
	line := longValues.Replace(r.line)
	return workload{
		name: "`" + rowNames.Replace(r.line) + "`", targetRatio: defaultCommandTarget,
		roundCount: reducedRoundCount, requests: 1000 * r.thousands, pipeline: 32,
		ours: newRESPTraffic(line, r.expected).withKeys(keys, uniform), peer: newRESPTraffic(line, r.expected).withKeys(keys, uniform),
	}
}

// asHeadlineCommand returns w as a headline row that valkey-benchmark also measures.
func (w workload) asHeadlineCommand(targetRatio float64) workload {
	w.targetRatio, w.isHeadline, w.tool, w.roundCount = targetRatio, true, valkeyBenchmark, defaultRoundCount
	return w
}

func buildEngineComparisons() (all []comparison) {
	for _, f := range commandFamilies {
		c := newRESPComparison(inMemory, f.preloadCommands)
		for _, row := range f.rows {
			w := row.buildWorkload(f.keys)
			if targetRatio, isHeadline := headlineCommands[row.line]; isHeadline {
				w = w.asHeadlineCommand(targetRatio)
			}
			c.workloads = append(c.workloads, w)
		}
		all = append(all, c)
	}
	return slices.Concat(all, buildLargeValueComparisons(), buildOtherEngineComparisons())
}

// buildLargeValueComparisons returns rows that time single commands that traverse a large value.
func buildLargeValueComparisons() []comparison {
	const size, halfOfAMillion = 500_000, 693_000 // This many random samples cover half of the keys.
	newComparison := func(add string, lines ...string) comparison {
		c := newRESPComparison(inMemory, []preloadCommand{preloadEachKey(size, 1, strings.Replace(add, "KEY", "a", 1))})
		for _, preloads := range []*[]preload{&c.ourPreloads, &c.peerPreloads} {
			*preloads = append(*preloads, preload{newRESPTraffic(strings.Replace(add, "KEY", "b", 1), ":").withKeys(million, uniform), halfOfAMillion})
		}
		for _, line := range lines {
			c.workloads = append(c.workloads, workload{
				name: "`" + line + "`, 500,000 members each", targetRatio: 1 / defaultCommandTarget,
				roundCount: reducedRoundCount, measurement: newElapsedTimeMeasurement(newCommandJob(line), newCommandJob(line)),
			})
		}
		return c
	}
	return []comparison{
		newComparison("SADD KEY m{k}", "SINTERCARD 2 a b", "SUNIONSTORE c a b", "SDIFFSTORE c a b"),
		newComparison("ZADD KEY {v} m{k}", "ZINTERSTORE c 2 a b", "ZUNIONSTORE c 2 a b", "COPY a copy REPLACE"),
	}
}

func buildOtherEngineComparisons() []comparison {
	unpipelined := commandRow{"GET key:{k}", "$5", 50}.buildWorkload(million)
	unpipelined.name, unpipelined.targetRatio, unpipelined.pipeline = "`GET`, no pipeline", 0, 1
	durable := commandRow{"SET key:{k} value", "+OK", 300}.buildWorkload(million)
	durable.name, durable.targetRatio = "`SET`, synced", 1
	script := commandRow{formatLimiterCommand("user:{k}"), ":", 32}.buildWorkload(million).asHeadlineCommand(1.5)
	script.name = "`EVALSHA` of the limiter script, 1,000,000 keys"
	loading := workload{
		name: "maximum latency while loading 10,000,000 keys", measurement: maxLatencyMeasurement, requests: 10 * million, connections: 2, pipeline: 64,
		ours: newRESPTraffic("SET key:{i} value", "+OK"), peer: newRESPTraffic("SET key:{i} value", "+OK"),
	}
	return []comparison{
		newRESPComparison(inMemory, []preloadCommand{preloadEachKey(million, 1, "SET key:{k} value")}, unpipelined),
		newRESPComparison(syncFsync, nil, durable),
		newRESPComparison(inMemory, nil, script),
		newRESPComparison(inMemory, nil, loading),
	}
}

func buildMemoryComparisons() []comparison {
	newHeadlineComparison := func(name, command string) comparison {
		return newRESPComparison(inMemory, []preloadCommand{preloadEachKey(million, 1, command)},
			workload{name: name, targetRatio: 1, isHeadline: true, measurement: residentMemory})
	}
	const hits, batch = 100 * limiterKeyCount, 500
	limiter := comparison{durability: inMemory, workloads: []workload{{name: "resident memory, 100,000 limiter keys at 100 hits", targetRatio: 1.25, measurement: residentMemory}}}
	limiter.ourPreloads = []preload{{
		newHTTPTraffic("POST /limit/batch", `{"requests":[`+repeatJSONItem(`{"key":"user:{k}","limit":100,"window":"1h"}`, batch)+`]}`, `"allowed":true`).
			withKeys(limiterKeyCount, sequential), hits / batch,
	}}
	limiter.peerPreloads = []preload{{newRESPTraffic("ZADD user:{k} {now} {v}", ":").withKeys(limiterKeyCount, sequential), hits}}
	return []comparison{
		newHeadlineComparison("resident memory, 1,000,000 strings", "SET key:{k} value"),
		newHeadlineComparison("resident memory, sorted set of 1,000,000 members", "ZADD z {v} member:{k}"),
		limiter,
	}
}
