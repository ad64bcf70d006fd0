package scripting_test

import (
	"testing"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/scripting"
)

// longTimeoutOptions prevents timeouts on a slow machine.
var longTimeoutOptions = scripting.Options{Timeout: time.Minute}

// client is a session on an engine with scripting.
type client struct {
	engine  *engine.Engine
	host    *scripting.Host
	session *engine.Session
	replies reply.Builder
}

func newClient(t testing.TB, opts scripting.Options) *client {
	e := engine.New(time.Now)
	return (&client{engine: e, host: scripting.New(e, opts)}).openSession(t, engine.Client{})
}

// openSession opens a second session on the same engine.
func (c *client) openSession(t testing.TB, identity engine.Client) *client {
	other := &client{engine: c.engine, host: c.host}
	other.session = c.engine.NewSession(&other.replies, identity)
	t.Cleanup(other.session.Close)
	return other
}

func (c *client) runCommand(args ...string) reply.Value {
	c.session.Do(args)
	return c.replies.Take()
}

func (c *client) evalScript(script string, args ...string) reply.Value {
	return c.runCommand(append([]string{"EVAL", script, "0"}, args...)...)
}

// runBuiltin runs source as a built-in script.
func (c *client) runBuiltin(source string, keys []string) reply.Value {
	var replies reply.Builder
	program, err := c.host.CompileBuiltin("user_script", source)
	if err == nil {
		_, err = c.engine.RunServiceTx(keys, &replies, func(call *engine.Call) error { return program.Run(call, keys, nil) })
	}
	if err != nil {
		replies.Error(err.Error())
	}
	return replies.Take()
}
