package engine

import (
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

// Call is one run of a command: its arguments, its transaction, and the stream
// that takes its reply.
type Call struct {
	reply.Stream
	// Args starts with the command's name, as it was sent.
	Args    []string
	Command *Command
	Tx      *keyspace.Tx
	Engine  *Engine
	// Session is nil when the service itself is calling.
	Session *Session

	// A script sets these for the commands that it invokes. ReadOnly rejects writes, and
	// is already set if the session may not write. AllowOOM lets writes exceed the memory
	// limit.
	ReadOnly, AllowOOM bool

	// nested is set inside a script or a MULTI block, where nothing may wait.
	nested   bool
	scripted bool
	inner    *Call
	digits   [20]byte
}

// The errors of [Call.InvokeCommand].
const (
	// ErrUnknownInScript is also the error to return when [Engine.LookupCommand] finds
	// nothing.
	ErrUnknownInScript = reply.Error("ERR Unknown Redis command called from script")
	errArityInScript   = reply.Error("ERR Wrong number of args calling Redis command from script")
	errNotInScript     = reply.Error("ERR This Redis command is not allowed from script")
	errWriteInScript   = reply.Error("ERR Write commands are not allowed from read-only scripts.")
)

// InvokeCommand runs a command for the script that c is running, in the same
// transaction and with the same permissions. The reply goes to w, unless there is an
// error to return. A SELECT lasts until c ends.
func (c *Call) InvokeCommand(command *Command, args []string, w reply.Writer, resp3 bool) error {
	switch command = command.ResolveSubcommand(args); {
	case command == nil:
		return ErrUnknownInScript
	case !command.acceptsArgCount(len(args)):
		return errArityInScript
	case command.Flags.Has(NoScript):
		return errNotInScript
	case command.Flags.Has(Write) && c.ReadOnly:
		return errWriteInScript
	}
	if c.inner == nil {
		c.inner = &Call{Engine: c.Engine, Session: c.Session, nested: true, scripted: true}
	}
	inner := c.inner
	inner.Args, inner.Command, inner.Tx, inner.Writer, inner.RESP3 = args, command, c.Tx, w, resp3
	if c.Session == nil {
		return command.Run(inner)
	}

	if err := c.Session.checkPermission(command); err != nil {
		return err
	}
	// A script that has begun to write may finish, as in Redis.
	if command.Flags.Has(Write) && !c.Tx.HasWrites() {
		if err := c.Tx.CheckWriteAllowed(command.Flags.Has(DenyOOM) && !c.AllowOOM); err != nil {
			return err
		}
	}
	return inner.runWithStats()
}

// RunServiceTx runs fn in a transaction on service keys, with its reply written to w.
// keys must not be empty, and must include every key that fn accesses. It returns the
// position for [keyspace.Keyspace.WaitDurable], and fn's error.
func (e *Engine) RunServiceTx(keys []string, w reply.Writer, fn func(*Call) error) (position uint64, err error) {
	c := e.callPool.Get().(*Call)
	c.Writer, c.RESP3, c.ReadOnly = w, false, false
	position = e.space.RunServiceTx(keys, func(tx *keyspace.Tx) {
		c.Tx = tx
		err = fn(c)
	})
	e.callPool.Put(c)
	return position, err
}
