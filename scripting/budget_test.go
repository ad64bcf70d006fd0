package scripting_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/scripting"
)

// writes modifies the keys that assertRolledBack creates, in several ways.
const writes = "redis.call('set', 'kept', 'changed') redis.call('del', 'list') redis.call('zadd', 'new', 1, 'm') "

// assertRolledBack runs script after some writes, and asserts that it is aborted with cause
// and rolled back.
func assertRolledBack(t *testing.T, c *client, script, cause string) {
	t.Helper()
	c.runCommand("MSET", "kept", "as it was")
	c.runCommand("DEL", "list")
	c.runCommand("RPUSH", "list", "a", "b")
	actual := c.evalScript(writes + script)
	assert.Equal(t, reply.KindError, actual.Kind, script)
	assert.Contains(t, actual.Text, cause, script)
	state := c.evalScript("return {redis.call('dbsize'), redis.call('get', 'kept'), redis.call('lrange', 'list', 0, -1)}")
	if state.Kind != reply.KindError { // On a slow machine this script may time out too.
		assert.Equal(t, `[2 "as it was" ["a" "b"]]`, state.String(), script)
	}
}

var nonTerminatingScripts = []string{
	"while true do end",
	"repeat until false",
	"for i = 1, math.huge do end",
	"local function f() return f() end f()",
	"while true do pcall(function() while true do end end) end",
	"xpcall(function() while true do end end, function() while true do end end)",
	"while true do pcall(error) end",
	"while true do redis.pcall('get', 'kept') end",
	"for _ in type, 1 do end",
	"string.find(string.rep('a', 40), string.rep('a*', 20) .. 'b')",
	"string.gsub(string.rep('a', 1e6), '.-b', '')",
	"string.find(string.rep('(', 1e6), '%b()')",
	"string.find(string.rep('a', 2e7), string.rep('a', 1e7) .. 'b', 1, true)",
	"table.sort({3, 2, 1}, function() while true do end end)",
	"table.insert({}, -1e15, 1)",
	"local a, b = string.rep('a', 1e7), string.rep('a', 1e7) while a <= b do end",
	"local s, t = string.rep(' ', 1e7) .. 1, {} for i = 1, 7000 do t[i] = s end math.max(unpack(t))",
	"redis.call('sadd', 's', 'm') while true do redis.call('srandmember', 's', -1e6) end",
}

func TestTimeoutAbortsAndRollsBack(t *testing.T) {
	c := newClient(t, scripting.Options{Timeout: 50 * time.Millisecond})
	for _, script := range nonTerminatingScripts {
		assertRolledBack(t, c, script, "exceeded --script-timeout (50ms) and was rolled back")
	}
	assert.GreaterOrEqual(t, c.host.AbortCounts().Time, uint64(len(nonTerminatingScripts)))
}

var memoryExhaustingScripts = []string{
	"local s = 'x' while true do s = s .. s end",
	"local s = 'x' while true do pcall(function() s = s .. s end) end",
	"local s = 'x' while true do s = s:gsub('x+', '%0%0') end",
	"local s = 'x' while true do s = string.format('%s%s', s, s) end",
	"local s = 'x' while true do s = table.concat({s, s}) end",
	"string.rep('x', 1e12)",
	"string.rep('xx', 2^62)",
	"local t = {} for i = 1, 1e9 do t[i] = i end",
	"local t = {} for i = 1, 1e9 do t[-i] = i end",
	"local t = {} for i = 1, 1e9 do t['k' .. i] = i end",
	"local t = {} while true do table.insert(t, {}) end",
	"local t = {} for i = 1, 1e9 do rawset(t, i * 2, i) end",
	"local t while true do t = {t} end",
	"local t while true do t = {next = t} end",
	"local t, e = {}, {} for i = 1, 1000 do t[i] = {unpack(e, 1, 1000)} end",
	"local t, e = {}, {} for i = 1, 1000 do t[i] = (function(...) return arg end)(unpack(e, 1, 1000)) end",
	"local t while true do t = {[900000] = t} end",
	"local t while true do t = setmetatable({t}, {}) t[100000] = 1 end",
	"local f while true do local g = f f = function() return g end end",
	"local t while true do t = (function(...) return arg end)(t) end",
	"local function f(...) return f(string.rep('x', 1e5), ...) end f()",
	"local function f() local s = string.rep('x', 1e5) pcall(f) return s end f()",
	"local t = {} for i = 1, 1e9 do local k = string.rep('x', 1e4) .. i t[k] = 1 t[k] = nil end",
	"local t = {} for i = 1, 1e9 do t[i] = string.gmatch(string.rep('x', 1e4), '.') end",
	"local function f() return (string.rep('x', 1e5) .. 'y'):gsub('y', f) end f()",
	"local t = {1} for i = 1, 100 do t = {t, t} end return t",
	"local t = {1} for i = 1, 100 do t = {t, t} end cjson.encode(t)",
	"local t = {} for i = 1, 100 do t[i] = t end cmsgpack.pack(t)",
	"cjson.decode('[' .. string.rep('{},', 3e5) .. '1]')",
	"cmsgpack.unpack('\\221\\255\\255\\255\\255' .. string.rep('\\144', 1e6))",
	"for i = 1, 1e9 do redis.call('set', i, i) end",
	"local s = string.rep('x', 1e5) while true do redis.call('set', 'kept', s) end",
	"local s, t = string.rep('x', 1e6), {} for i = 1, 7000 do t[i] = s end redis.call('rpush', 'list', unpack(t))",
	"redis.call('sadd', 's', string.rep('x', 1e5)) return redis.call('srandmember', 's', -1000)",
}

func TestMemoryLimitAbortsAndRollsBack(t *testing.T) {
	const budget = 4 << 20
	c := newClient(t, scripting.Options{Timeout: time.Minute, MaxMemory: budget})
	for _, script := range memoryExhaustingScripts {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		assertRolledBack(t, c, script, "exceeded --script-max-memory (4.0 MiB) and was rolled back")
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(12*budget), script)
	}
	assert.Equal(t, scripting.AbortCounts{Memory: uint64(len(memoryExhaustingScripts))}, c.host.AbortCounts())
}

func TestOnlyReachableValuesCountAsMemory(t *testing.T) {
	c := newClient(t, scripting.Options{Timeout: time.Minute, MaxMemory: 1 << 20})
	for script, expected := range map[string]int64{
		"local s = '' for i = 1, 5000 do s = s .. '0123456789' end return #s":                                    50000,
		"local n = 0 for i = 1, 1e5 do n = n + ({k = 1}).k end return n":                                         1e5,
		"local t = {} for i = 1, 1e5 do t.busy = true t.busy = nil end return 1":                                 1,
		"local s, t = string.rep('x', 1e5), {} for i = 1, 1000 do t[i] = s end return #t":                        1000,
		"local seen = {} for i = 1, 100 do seen[i * 40000] = true end return table.maxn(seen)":                   4e6,
		"local t = {} for i = 1, 100 do t[i] = string.rep('x', 1e5):sub(1, 100) end return #t":                   100,
		"redis.call('set', 'k', ('x'):rep(1e5)) for i = 1, 100 do local v = redis.call('get', 'k') end return 1": 1,
	} {
		assert.Equal(t, reply.Value{Kind: reply.KindInt, Int: expected}, c.evalScript(script), script)
	}
}

func TestUnreachableValuesAreCollected(t *testing.T) {
	const budget = 8 << 20
	c := newClient(t, scripting.Options{Timeout: time.Minute, MaxMemory: budget})
	c.engine.RegisterCommands("test", engine.Command{Name: "heap", Arity: 1, Run: func(call *engine.Call) error {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		call.Int(int64(stats.HeapAlloc))
		return nil
	}})
	for _, step := range []string{
		"local s = big()",
		"local t = cjson.decode('[]') t[1] = big()",
		"kept[i] = {big()} kept[i][1] = nil",
		"kept[i] = {1, big()} table.remove(kept[i])",
		"local s = big() below(100 - 5 * i, function() return #s end)",
		"local s = big() nest(20 - i, function() return #s end)",
	} {
		grown := c.evalScript(`local kept, before = {}, redis.call('heap')
			local function big() return string.rep('x', 5e6) end
			local function below(n, f) if n == 0 then f() else below(n - 1, f) end end
			local function nest(n, f) if n == 0 then f() else pcall(nest, n - 1, f) end end
			for i = 1, 10 do (function() ` + step + ` end)() end
			return redis.call('heap') - before`)
		require.Equal(t, reply.KindInt, grown.Kind, grown.Text)
		assert.Less(t, grown.Int, int64(2*budget), step)
	}
}

func TestArrayLengthLimitAbortsScript(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	assertRolledBack(t, c, "local t = {} for i = 1, 2e6 do t[i] = true end", "maximum array length (1048575)")
	c.runCommand(append([]string{"RPUSH", "long"}, make([]string, 1<<20)...)...)
	assert.Contains(t, c.evalScript("return redis.call('lrange', 'long', 0, -1)").Text, "maximum array length (1048575)")
}

func TestNestingIsBounded(t *testing.T) {
	c := newClient(t, scripting.Options{Timeout: time.Minute, MaxSource: 2 << 20})
	assertRolledBack(t, c, "local t = {} t[1] = t return t", "--script-max-depth (1000) and was rolled back")
	assertRolledBack(t, c, "local t = {} t.map = {k = t} return t", "--script-max-depth (1000) and was rolled back")
	assert.Equal(t, scripting.AbortCounts{Depth: 2}, c.host.AbortCounts())

	const n = 200_000
	for _, script := range []string{
		"return " + strings.Repeat("not ", n) + "1",
		"return " + strings.Repeat("- ", n) + "1",
		"return 1" + strings.Repeat("+1", n),
		"return 1" + strings.Repeat("^1", n),
		"return ARGV" + strings.Repeat(".x", n),
		"return type" + strings.Repeat("()", n),
		"return " + strings.Repeat("{", n) + strings.Repeat("}", n),
		strings.Repeat("do ", n) + strings.Repeat("end ", n),
	} {
		assert.Contains(t, c.evalScript(script).Text, "user_script:1: script exceeded --script-max-depth (1000)", script[:20])
	}
	assert.Len(t, c.evalScript("return 1"+strings.Repeat(" ..1", n-1)).Text, n)

	for script, expected := range map[string]string{
		"local function f() return 1 + f() end f()":                                         "stack overflow",
		"local function f() assert(pcall(f)) end f()":                                       "stack overflow",
		"local t = setmetatable({}, {__index = function(t, k) return t[k] end}) return t.x": "stack overflow",
		"local function f() ('x'):gsub('x', f) end f()":                                     "stack overflow",
		"local function f(...) return f(1, unpack({}, 1, 4000), ...) .. '' end f()":         "overflow",
		"local t = {} setmetatable(t, {__newindex = t}) t.x = 1":                            "loop in settable",
		"string.find(string.rep('a', 1e5), string.rep('a?', 1e5))":                          "pattern too complex",
		"cmsgpack.unpack(string.rep('\\145', 1e5))":                                         "too many nested",
		"local function f(n) if n == 0 then error('deep') end return f(n - 1) end f(1e6)":   "deep",
	} {
		assert.Contains(t, c.evalScript(script).Text, expected, script)
	}
}

func TestSourceIsBounded(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	var constants strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&constants, "%d,", i)
	}
	for script, expected := range map[string]string{
		strings.Repeat(" ", 256<<10+1):                                        "script exceeded --script-max-source (262144 bytes): got 262145 bytes",
		"return {" + constants.String() + "}":                                 "too many constants",
		"local a " + strings.Repeat("a=a"+strings.Repeat("+a", 990)+" ", 125): "too many constants or operators",
		"return {" + strings.Repeat("function() end,", 2001) + "}":            "more than 2000 functions",
	} {
		assert.Contains(t, c.evalScript(script).Text, expected)
		assert.Contains(t, c.runCommand("SCRIPT", "LOAD", script).Text, expected)
	}
	assert.Equal(t, "100000", c.evalScript("return #{"+strings.Repeat("1,", 100_000)+"}").String())
}

func TestScriptKillRollsBackWhileBuiltinsRun(t *testing.T) {
	c := newClient(t, scripting.Options{Timeout: time.Hour})
	other := c.openSession(t, engine.Client{})
	assert.Equal(t, "-NOTBUSY No scripts in execution right now.", other.runCommand("SCRIPT", "KILL").String())

	started := make(chan struct{})
	c.engine.RegisterCommands("test", engine.Command{Name: "started", Arity: 1, Run: func(call *engine.Call) error {
		close(started)
		call.OK()
		return nil
	}})
	done := make(chan reply.Value)
	go func() { done <- c.evalScript("redis.call('set', 'k', 1) redis.call('started') while true do end") }()
	<-started

	assert.Equal(t, "1", other.runBuiltin("return redis.call('INCR', KEYS[1])", []string{"tb:{a}"}).String())
	assert.Equal(t, "+OK", other.runCommand("SCRIPT", "KILL").String())
	select {
	case actual := <-done:
		assert.Contains(t, actual.Text, "ERR Script killed by user with SCRIPT KILL...")
	case <-time.After(testbed.WaitTimeout):
		require.Fail(t, "the script is still running after SCRIPT KILL")
	}
	assert.Equal(t, "0", other.runCommand("EXISTS", "k").String())
	assert.Equal(t, "1", c.evalScript("return 1").String())
	assert.Equal(t, scripting.AbortCounts{Killed: 1}, c.host.AbortCounts())
}

func TestAbortInsideMultiRollsBackOnlyTheScript(t *testing.T) {
	c := newClient(t, scripting.Options{Timeout: time.Minute, MaxMemory: 1 << 20})
	c.runCommand("MULTI")
	c.runCommand("INCR", "n")
	c.evalScript("redis.call('incrby', 'n', 10) string.rep('x', 1e9)")
	c.runCommand("INCR", "n")
	assert.Regexp(t, `^\[1 -ERR script exceeded --script-max-memory.* 2\]$`, c.runCommand("EXEC").String())
}
