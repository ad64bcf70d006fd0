package scripting

import (
	"strings"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

const (
	errNoScript = reply.Error("NOSCRIPT No matching script. Please use EVAL.")
	errNotBusy  = reply.Error("NOTBUSY No scripts in execution right now.")
)

func (h *Host) buildCommands() []engine.Command {
	const (
		rest = " numkeys [key ...] [arg ...]"
		// SCRIPT takes no lock, so that it can execute while a script runs.
		unlockedFlags = engine.NoScript | engine.NoLock
	)
	eval := func(name, first string, flags engine.Flags, find func(string) (*script, error)) engine.Command {
		return engine.Command{
			Name: name, Syntax: first + rest, Arity: -3, Flags: engine.NoScript | engine.AmplifiesMemory | flags, Keys: engine.KeySpec{NumKeysIndex: 2},
			Run: func(c *engine.Call) error { return h.runEval(c, find) },
		}
	}
	bySource := func(source string) (*script, error) { return h.loadScript(source, false) }
	return []engine.Command{
		eval("eval", "script", 0, bySource),
		eval("eval_ro", "script", engine.ReadOnly, bySource),
		eval("evalsha", "sha1", 0, h.findScript),
		eval("evalsha_ro", "sha1", engine.ReadOnly, h.findScript),
		{Name: "script", Arity: -2, Flags: unlockedFlags, Subcommands: []engine.Command{
			{Name: "load", Syntax: "script", Arity: 3, Flags: unlockedFlags | engine.ModifiesServer, Run: h.scriptLoad},
			{Name: "exists", Syntax: "sha1 [sha1 ...]", Arity: -3, Flags: unlockedFlags, Run: h.scriptExists},
			{Name: "flush", Syntax: "[ASYNC | SYNC]", Arity: -2, Flags: unlockedFlags | engine.ModifiesServer, Run: h.scriptFlush},
			{Name: "kill", Arity: 2, Flags: unlockedFlags | engine.ModifiesServer, Run: h.scriptKill},
			{Name: "help", Arity: 2, Flags: unlockedFlags, Run: engine.HandleHelp},
		}},
	}
}

func (h *Host) findScript(sha string) (*script, error) {
	s := h.cache.getBySHA(sha)
	if s == nil {
		s = h.cache.getBySHA(strings.ToLower(sha))
	}
	if s == nil {
		return nil, errNoScript
	}
	return s, nil
}

// loadScript returns a user script, compiling it unless it is cached. preloaded is true for
// SCRIPT LOAD.
func (h *Host) loadScript(source string, preloaded bool) (*script, error) {
	if len(source) > h.opts.MaxSource {
		return nil, formatReplyError("ERR script exceeded --script-max-source (%d bytes): got %d bytes", h.opts.MaxSource, len(source))
	}
	s := h.cache.getBySource(source)
	if s != nil && !preloaded {
		return s, nil
	}
	if s == nil {
		var err error
		if s, err = h.compileScript(userScript, source, false); err != nil {
			return nil, err
		}
	}
	h.cache.addScript(s, preloaded)
	return s, nil
}

func (h *Host) runEval(c *engine.Call, find func(string) (*script, error)) error {
	rest := c.Args[3:]
	keys, ok := number.ParseInt(c.Args[2])
	switch {
	case !ok:
		return reply.Error("ERR value is not an integer or out of range")
	case keys > int64(len(rest)):
		return reply.Error("ERR Number of keys can't be greater than number of args")
	case keys < 0:
		return reply.Error("ERR Number of keys can't be negative")
	}
	s, err := find(c.Args[1])
	if err != nil {
		return err
	}
	if err := applyScriptFlags(c, s.flags); err != nil {
		return err
	}
	r, _ := h.budgeted.Get().(*runner)
	err = r.runBudgeted(c, s, rest[:keys], rest[keys:])
	r.releaseToPool(&h.budgeted)
	return err
}

// applyScriptFlags sets the call's write permissions. A script that declares flags is
// rejected before it starts; any other is rejected at its first write.
func applyScriptFlags(c *engine.Call, f flags) error {
	readOnlyForm := c.Command.Flags.Has(engine.ReadOnly)
	c.ReadOnly = c.ReadOnly || readOnlyForm || f.noWrites
	c.AllowOOM = f.declared
	switch {
	case !f.declared || f.noWrites:
		return nil
	case readOnlyForm:
		return reply.Error("ERR Can not execute a script with write flag using *_ro command.")
	default:
		return c.Tx.CheckWriteAllowed(!f.allowOOM)
	}
}

func (h *Host) scriptLoad(c *engine.Call) error {
	s, err := h.loadScript(c.Args[2], true)
	if err == nil {
		c.Bulk(s.sha)
	}
	return err
}

func (h *Host) scriptExists(c *engine.Call) error {
	c.Array(len(c.Args) - 2)
	for _, sha := range c.Args[2:] {
		_, err := h.findScript(sha)
		c.WriteFlag(err == nil)
	}
	return nil
}

func (h *Host) scriptFlush(c *engine.Call) error {
	if mode := strings.ToUpper(strings.Join(c.Args[2:], " ")); len(c.Args) > 2 && mode != "SYNC" && mode != "ASYNC" {
		return reply.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	h.cache.removeAll()
	c.OK()
	return nil
}

func (h *Host) scriptKill(c *engine.Call) error {
	if !h.watchdog.killScript() {
		return errNotBusy
	}
	c.OK()
	return nil
}
