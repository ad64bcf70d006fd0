package scripting

import (
	"context"
	"log/slog"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/scripting/internal/stdlib"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

var (
	callFunction  = vm.NewFunction("call", func(m *vm.Machine) int { return getRunner(m).invokeCommand(invocation{raises: true}) })
	pcallFunction = vm.NewFunction("pcall", func(m *vm.Machine) int { return getRunner(m).invokeCommand(invocation{}) })

	redisLibrary = vm.NewLibrary(map[string]vm.Func{
		"error_reply":        errorReply,
		"status_reply":       statusReply,
		"sha1hex":            sha1Hex,
		"log":                logMessage,
		"setresp":            setProtocol,
		"replicate_commands": func(m *vm.Machine) int { return m.Return(lua.LTrue) },
		"set_repl":           func(*vm.Machine) int { return 0 },
	}, map[string]lua.LValue{
		"call": callFunction, "pcall": pcallFunction,
		"LOG_DEBUG": lua.LNumber(0), "LOG_VERBOSE": lua.LNumber(1), "LOG_NOTICE": lua.LNumber(2), "LOG_WARNING": lua.LNumber(3),
		"REPL_NONE": lua.LNumber(0), "REPL_AOF": lua.LNumber(1), "REPL_SLAVE": lua.LNumber(2), "REPL_REPLICA": lua.LNumber(2),
		"REPL_ALL":      lua.LNumber(3),
		"REDIS_VERSION": lua.LString(engine.RedisVersion), "REDIS_VERSION_NUM": lua.LNumber(0x070200),
	})

	globals = stdlib.NewGlobals(map[string]lua.LValue{"redis": redisLibrary, "server": redisLibrary})
)

func raiseError(m *vm.Machine, text string) { m.Raise(m.NewRecord("err", m.NewString(text))) }

// getSingleStringArg returns the one argument of a function that takes a string. For
// any other arguments it pushes an error reply.
func getSingleStringArg(m *vm.Machine) (string, bool) {
	s, ok := m.Get(1).(lua.LString)
	if ok = ok && m.GetTop() == 1; !ok {
		m.Push(m.NewRecord("err", m.NewString("ERR wrong number or type of arguments")))
	}
	return string(s), ok
}

// errorReply uses the first word of the text as the error code, unless it is the only word.
func errorReply(m *vm.Machine) int {
	if text, ok := getSingleStringArg(m); ok {
		code, message, coded := strings.Cut(strings.TrimPrefix(text, "-"), " ")
		if !coded {
			code, message = "ERR", code
		}
		m.Push(m.NewRecord("err", m.CopyString(code+" "+strings.Trim(message, "\r\n"))))
	}
	return 1
}

func statusReply(m *vm.Machine) int {
	if _, ok := getSingleStringArg(m); ok {
		m.Push(m.NewRecord("ok", m.Get(1)))
	}
	return 1
}

func sha1Hex(m *vm.Machine) int {
	if m.GetTop() != 1 {
		raiseError(m, "ERR wrong number of arguments")
	}
	text, _ := vm.AsString(m.Get(1))
	return m.Return(m.CopyString(computeSHA1(text)))
}

func setProtocol(m *vm.Machine) int {
	if m.GetTop() != 1 {
		raiseError(m, "ERR redis.setresp() requires one argument.")
	}
	version, _ := vm.AsNumber(m.Get(1))
	if version != 2 && version != 3 {
		raiseError(m, "ERR RESP version must be 2 or 3.")
	}
	getRunner(m).replies.resp3 = version == 3
	return 0
}

// These keep a script from filling the disk through the log.
const (
	maxLogMessages = 100
	maxLogLength   = 1024
)

var logLevels = [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

func logMessage(m *vm.Machine) int {
	level, ok := vm.AsNumber(m.Get(1))
	switch {
	case m.GetTop() < 2:
		raiseError(m, "ERR redis.log() requires two arguments or more.")
	case !ok:
		raiseError(m, "ERR First argument must be a number (log level).")
	case !(level >= 0 && level < float64(len(logLevels))):
		raiseError(m, "ERR Invalid debug level.")
	}
	r := getRunner(m)
	if r.logMessageCount++; r.logMessageCount > maxLogMessages {
		return 0
	}
	var text []byte
	for i := 2; i <= m.GetTop() && len(text) < maxLogLength; i++ {
		if argument, ok := vm.AsString(m.Get(i)); ok {
			text = append(append(text, argument[:min(len(argument), maxLogLength-len(text))]...), ' ')
		}
	}
	r.host.opts.Logger.Log(context.Background(), logLevels[int(level)], "script", "text", strings.TrimSuffix(string(text), " "))
	return 0
}
