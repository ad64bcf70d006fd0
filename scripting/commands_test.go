package scripting_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/scripting"
)

const slidingWindow = `redis.call('zremrangeByScore', KEYS[1], 0, ARGV[1])
if redis.call('zcard', KEYS[1]) >= tonumber(ARGV[3]) then return 1 end
redis.call('zadd', KEYS[1], ARGV[2], ARGV[4])
return 0`

func TestCommands(t *testing.T) {
	const (
		sha      = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db" // of "return 1"
		set      = "return redis.call('set', 'k', 1)"
		noWrites = "-ERR Write commands are not allowed from read-only scripts."
	)
	c := newClient(t, longTimeoutOptions)
	for _, step := range [][]string{
		{"EVAL", "return {KEYS, ARGV}", "2", "a", "b", "c", `[["a" "b"] ["c"]]`},
		{"EVAL", "return 1", "x", "-ERR value is not an integer or out of range"},
		{"EVAL", "return 1", "-1", "-ERR Number of keys can't be negative"},
		{"EVAL", "return 1", "2", "a", "-ERR Number of keys can't be greater than number of args"},
		{"EVAL", "", "0", "nil"},
		{"EVAL", "\nreturn +", "0", "-ERR Error compiling script (new function): user_script:2: syntax error near '+'"},
		{"EVAL", "\nif x then", "0", "-ERR Error compiling script (new function): user_script:2: syntax error near '<eof>'"},
		{"EVAL", "goto x ::x::", "0", "-ERR Error compiling script (new function): user_script:1: Lua 5.1 has no goto and no labels"},
		{"EVAL", "return 1e+", "0", "-ERR Error compiling script (new function): user_script:1: malformed number near '1e+\xff'"},

		{"EVALSHA", sha, "0", "-NOSCRIPT No matching script. Please use EVAL."},
		{"SCRIPT", "LOAD", "return 1", `"` + sha + `"`},
		{"EVALSHA", strings.ToUpper(sha), "0", "1"},
		{"SCRIPT", "EXISTS", sha, "other", "[1 0]"},
		{"SCRIPT", "FLUSH", "now", "-ERR SCRIPT FLUSH only support SYNC|ASYNC option"},
		{"SCRIPT", "FLUSH", "", "-ERR SCRIPT FLUSH only support SYNC|ASYNC option"},
		{"SCRIPT", "FLUSH", "async", "+OK"},
		{"SCRIPT", "EXISTS", sha, "[0]"},
		{"EVAL", "return 1", "0", "1"},
		{"EVALSHA_RO", sha, "0", "1"},

		{"EVAL_RO", set, "0", noWrites},
		{"EVAL", "#!lua flags=no-writes,allow-stale\n" + set, "0", noWrites},
		{"EVAL_RO", "#!lua\nreturn 1", "0", "-ERR Can not execute a script with write flag using *_ro command."},
		{"EVAL_RO", "#!lua flags=no-writes\nreturn 1", "0", "1"},
		{"EVAL", "#!lua flags=allow-key-locking\r\n" + set, "0", "+OK"},
		{"EVAL", "#!lua", "0", "-ERR Invalid script shebang"},
		{"EVAL", "#!js\n", "0", "-ERR Unexpected engine in script shebang: #!js"},
		{"EVAL", "#!lua name=x\n", "0", "-ERR Unknown lua shebang option: name=x"},
		{"EVAL", "#!lua flags=fast\n", "0", "-ERR Unexpected flag in script shebang: fast"},

		{"EVAL", "redis.call('set', 'k', 2) error('late')", "0", "-ERR user_script:1: late"},
		{"GET", "k", `"2"`},
		{"EVAL", "redis.call('select', 1) return redis.call('exists', 'k')", "0", "0"},
		{"EXISTS", "k", "1"},
	} {
		args, expected := step[:len(step)-1], step[len(step)-1]
		actual, _, _ := strings.Cut(c.runCommand(args...).String(), " script: ")
		assert.Equal(t, expected, actual, "%q", args)
	}
}

func TestErrorsIncludeLineNumber(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	for _, failingStatement := range []string{
		"error('x')", "redis.call('incr')", "return redis.call('incr')", "local y = {} .. 1", "local y = {} % 2", "undefined()",
		"string.x = 1", "local y = #nil", "for i = 1, {} do end", "local a, b a.x, b = 1, 2", "cjson.decode('')", "local y = {[0/0] = 1}",
	} {
		actual := c.evalScript("#!lua\nlocal function f()\n" + failingStatement + "\nend\nf()")
		assert.Regexp(t, `script: \w{40}, on @user_script:3\.$`, actual.Text, failingStatement)
	}
}

func TestMemoryCapFollowsTheFlags(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	c.engine.Keyspace().SetMaxMemory(1)
	c.runCommand("SET", "filler", strings.Repeat("x", 1000))
	for script, expected := range map[string]string{
		"return 1":                        "1",
		"return redis.call('incr', 'a')":  "-OOM",
		"#!lua\nreturn 1":                 "-OOM",
		"#!lua flags=no-writes\nreturn 1": "1",
		"#!lua flags=allow-oom\nreturn redis.call('incr', 'b')": "1",
	} {
		assert.Equal(t, expected, strings.Fields(c.evalScript(script).String())[0], script)
	}
}

func TestScriptsInheritSessionPermissions(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	reader := c.openSession(t, engine.Client{ReadOnly: true})
	assert.Contains(t, reader.evalScript("#!lua\nreturn redis.call('set', 'k', 1)").Text, "Write commands are not allowed")
	user := c.openSession(t, engine.Client{Authorize: func(string) engine.Role { return engine.RoleData }})
	assert.Contains(t, user.evalScript("return redis.call('flushall')").Text, "NOPERM")
}

func TestScriptStateIsIsolatedBetweenRuns(t *testing.T) {
	const probe = `local n = 0 for _ in pairs(_G) do n = n + 1 end
		local reply = redis.call('mget', 'none')
		return {n, #KEYS, #ARGV, tostring(KEYS.x), tostring(ARGV[2]), tostring(getmetatable(ARGV)), tostring(reply.x), #reply,
			tostring(redis.call('get', 'none')), ('a'):upper(), '1' + 1, tostring(string[1]), tostring(getmetatable(string))}`
	c := newClient(t, longTimeoutOptions)
	expected := c.evalScript(probe)
	require.Equal(t, reply.KindArray, expected.Kind, expected)

	for _, script := range []string{
		"x = 1", "rawset(_G, 'x', 1)", "string.upper = nil", "rawset(string, 'upper', string.lower)", "table.insert(string, 1)",
		"table.insert(_G, 1, 1)", "setmetatable(_G, nil)", "setmetatable(string, {})", "getmetatable('').__index = {}",
		"getmetatable('').__index.upper = nil", "rawset(getmetatable(''), '__add', nil)", "function redis.call() end",
		"function string:upper() end", "local s = string s.upper, s.lower = s.lower, s.upper", "cjson.null.x = 1", "setmetatable(cjson.null, {})",
		"setmetatable({}, {__newindex = string}).upper = 1", "getmetatable(_G).__index = nil", "setmetatable('', {})",
	} {
		assert.Equal(t, reply.KindError, c.evalScript(script).Kind, script)
		assert.Equal(t, expected, c.evalScript(probe), script)
	}
	for _, script := range []string{
		"KEYS.x = 1 KEYS[1] = 1 ARGV[2] = 2 setmetatable(ARGV, {})", "local r = redis.call('mget', 1, 2) r.x = 1 r[9] = 1", "redis.setresp(3)",
	} {
		assert.Equal(t, reply.Value{}, c.evalScript(script, "a", "b", "c"), script)
		assert.Equal(t, expected, c.evalScript(probe), script)
	}

	const draw = "return {math.random(1e9), math.random(1e9)}"
	c.evalScript("math.randomseed(1)")
	assert.NotEqual(t, c.evalScript(draw), c.evalScript("math.randomseed(1) "+draw))
}

func TestSystemLibrariesAreUndefined(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	for name := range strings.FieldsSeq("io os debug package require dofile loadfile load loadstring print module getfenv setfenv coroutine channel newproxy") {
		assert.Contains(t, c.evalScript("return "+name).Text, "nonexistent global variable '"+name+"'")
	}
}

func TestEvalDoesNotEvictPreloadedScripts(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	const first = "return 'first'"
	loaded, evaluated := c.runCommand("SCRIPT", "LOAD", "return 1").Text, c.evalScript("return redis.sha1hex(ARGV[1])", first).Text
	c.evalScript(first)
	require.Equal(t, "[1 1]", c.runCommand("SCRIPT", "EXISTS", loaded, evaluated).String())
	for i := range 100 {
		c.evalScript(fmt.Sprint("return ", i, strings.Repeat(" ", 200<<10)))
	}
	assert.Equal(t, "[1 0]", c.runCommand("SCRIPT", "EXISTS", loaded, evaluated).String())
}

func TestLogOutputIsBounded(t *testing.T) {
	var log bytes.Buffer
	c := newClient(t, scripting.Options{Timeout: time.Minute, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	c.evalScript(`redis.log(redis.LOG_WARNING, 'a\nb', 2) for i = 1, 1000 do redis.log(redis.LOG_NOTICE, ('x'):rep(1e4)) end`)
	assert.Contains(t, log.String(), `level=WARN msg=script text="a\nb 2"`)
	assert.Equal(t, 100, strings.Count(log.String(), "\n"))
	assert.Less(t, log.Len(), 120<<10)
}

func TestTimeoutRestartsForEachRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, scripting.Options{Timeout: time.Second})
		c.engine.RegisterCommands("test", engine.Command{Name: "sleep", Arity: 2, Run: func(call *engine.Call) error {
			pause, err := time.ParseDuration(call.Args[1])
			time.Sleep(pause)
			call.OK()
			return err
		}})
		const script = "redis.call('sleep', ARGV[1]) return 1"
		for range 3 {
			assert.Equal(t, "1", c.evalScript(script, "999ms").String())
		}
		assert.Contains(t, c.evalScript(script, "1001ms").Text, "--script-timeout (1s)")
		assert.Equal(t, "1", c.evalScript(script, "999ms").String())
	})
}

func TestSlidingWindowIsExactUnderConcurrency(t *testing.T) {
	const callers, calls, limit = 100, 20, 700
	c := newClient(t, longTimeoutOptions)
	program, err := c.host.CompileBuiltin("window", slidingWindow)
	require.NoError(t, err)

	var callersDone sync.WaitGroup
	admitted := make(chan string, 2*callers*calls)
	for caller := range callers {
		own := c.openSession(t, engine.Client{})
		callersDone.Go(func() {
			for call := range calls {
				keys, args := []string{"tb:{k}"}, []string{"0", "1000", strconv.Itoa(limit), fmt.Sprint(caller, "-", call)}
				if own.runCommand(append([]string{"EVAL", slidingWindow, "1", "k"}, args...)...).String() == "0" {
					admitted <- "user"
				}
				_, err := c.engine.RunServiceTx(keys, &own.replies, func(call *engine.Call) error { return program.Run(call, keys, args) })
				if assert.NoError(t, err) && own.replies.Take().String() == "0" {
					admitted <- "builtin"
				}
			}
		})
	}
	callersDone.Wait()
	close(admitted)
	counts := map[string]int{}
	for kind := range admitted {
		counts[kind]++
	}
	assert.Equal(t, map[string]int{"user": limit, "builtin": limit}, counts)
}

func TestBuiltinsDoNotAllocateForEachCommand(t *testing.T) {
	c, keys := newClient(t, longTimeoutOptions), []string{"tb:{k}"}
	program, err := c.host.CompileBuiltin("count", "for i = 1, 100 do redis.call('EXPIRE', KEYS[1], i * 1000) end")
	require.NoError(t, err)
	// What earlier runs wrote must not count against later ones.
	require.Equal(t, "1", c.runBuiltin("return redis.call('RPUSH', KEYS[1], ('x'):rep(1e6))", keys).String())
	assert.Less(t, testing.AllocsPerRun(100, func() {
		_, err = c.engine.RunServiceTx(keys, &c.replies, func(call *engine.Call) error { return program.Run(call, keys, nil) })
	}), 50.0)
	assert.NoError(t, err)
}

func TestBuiltinsEnforceFlagsAndRejectGlobalAssignment(t *testing.T) {
	c, keys := newClient(t, longTimeoutOptions), []string{"tb:{k}"}
	assert.Contains(t, c.runBuiltin("#!lua flags=no-writes\nreturn redis.call('INCR', KEYS[1])", keys).Text, "read-only scripts")
	assert.Contains(t, c.runBuiltin("\nx = 1", keys).Text, "user_script:2: assignment to the global 'x'")
}
