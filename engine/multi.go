package engine

import (
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

func multiCommands() []Command {
	const control = NoScript | Connection | NoQueue
	return []Command{
		{Name: "multi", Arity: 1, Flags: control, Run: multi},
		{Name: "exec", Arity: 1, Flags: control, Run: exec},
		{Name: "discard", Arity: 1, Flags: control, Run: discard},
		{Name: "watch", Syntax: "key [key ...]", Arity: -2, Flags: control, Keys: allKeys, Run: watchKeys},
		{Name: "unwatch", Arity: 1, Flags: NoScript | Connection, Run: unwatch},
	}
}

// maxQueuedBytes bounds what one MULTI block may hold.
const maxQueuedBytes = 1 << 30

// multiBlock is the commands queued since MULTI.
type multiBlock struct {
	queued []queuedCommand
	flags  Flags
	bytes  int
	// isAborted is set once a command has been rejected.
	isAborted bool
}

type queuedCommand struct {
	command *Command
	args    []string
}

// watch is a watched key. Expiry invalidates the watch whether or not the key has been
// swept, so the time is kept here.
type watch struct {
	key      keyspace.Key
	expireAt int64
}

func (s *Session) queueCommand(command *Command, args []string) {
	const argOverhead = 32
	block := s.multi
	for _, arg := range args {
		block.bytes += argOverhead + len(arg)
	}
	if block.bytes > maxQueuedBytes {
		block.queued = nil
		s.rejectCommand(command, newErrorf("ERR queued commands must total at most %d bytes, got %d", maxQueuedBytes, block.bytes))
		return
	}
	// A short argument is a slice of a read buffer, all of which it would retain.
	const maxCopiedLength = 64 << 10
	args = slices.Clone(args)
	for i, arg := range args {
		if len(arg) <= maxCopiedLength {
			args[i] = strings.Clone(arg)
		}
	}
	block.queued = append(block.queued, queuedCommand{command, args})
	block.flags |= command.Flags
	s.call.Status("QUEUED")
}

func multi(c *Call) error {
	if c.Session.multi != nil {
		return reply.Error("ERR MULTI calls can not be nested")
	}
	c.Session.multi = new(multiBlock)
	c.OK()
	return nil
}

func exec(c *Call) error {
	s, tx := c.Session, c.Tx
	block := s.multi
	if block == nil {
		return reply.Error("ERR EXEC without MULTI")
	}
	isInvalidated := s.isWatchInvalidated || slices.ContainsFunc(s.watched, func(w watch) bool {
		return w.expireAt != 0 && tx.Now() > w.expireAt
	})
	s.discardMulti()
	if block.isAborted {
		return reply.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	if block.flags.Has(Write) {
		err := tx.CheckWriteAllowed(block.flags.Has(DenyOOM))
		if err == nil && block.flags.Has(DenyOOM) {
			err = tx.CheckMemoryLimit(block.bytes)
		}
		if err != nil {
			return newExecAbortError(err)
		}
	}
	if isInvalidated {
		c.NullArray()
		return nil
	}

	self, db := c.Command, s.db
	defer func() { c.nested, c.Command = false, self }()
	c.nested = true
	if !block.flags.Has(AmplifiesMemory) {
		s.runQueuedCommands(tx, block)
		return nil
	}
	// The block's memory usage is known only after it runs, so it must be undoable.
	finished := false
	if err := tx.RunUndoable(func() bool { finished = s.runQueuedCommands(tx, block); return finished }); err != nil || !finished {
		s.db = db
		s.out.DiscardReply()
		return newExecAbortError(keyspace.ErrOutOfMemory)
	}
	return nil
}

// runQueuedCommands runs the block's commands. If any has AmplifiesMemory, it stops
// and returns false at the first out-of-memory error.
func (s *Session) runQueuedCommands(tx *keyspace.Tx, block *multiBlock) (finished bool) {
	stoppable := block.flags.Has(AmplifiesMemory)
	s.call.Array(len(block.queued))
	for _, next := range block.queued {
		if err := s.checkPermission(next.command); err != nil {
			s.call.Error(err.Error())
			continue
		}
		if stoppable && next.command.Flags.Has(DenyOOM) && tx.CheckMemoryLimit(0) != nil {
			return false
		}
		if outOfMemory := s.runCommand(tx, next.command, next.args); outOfMemory && stoppable {
			return false
		}
	}
	return true
}

func newExecAbortError(cause error) error {
	return reply.Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(cause.Error(), "ERR "))
}

func discard(c *Call) error {
	if c.Session.multi == nil {
		return reply.Error("ERR DISCARD without MULTI")
	}
	c.Session.discardMulti()
	c.OK()
	return nil
}

func (s *Session) discardMulti() {
	s.multi = nil
	s.unwatchAllKeys()
}

func watchKeys(c *Call) error {
	s, watchers := c.Session, c.Engine.watchers
	if s.multi != nil {
		return reply.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, name := range c.Args[1:] {
		key := keyspace.Key{DB: s.db, Name: name}
		if !slices.Contains(watchers[key], s) {
			const watchOverhead = 160
			key.Name, s.watchedSize = strings.Clone(name), s.watchedSize+watchOverhead+len(name)
			s.watched = append(s.watched, watch{key, c.Tx.ExpireAt(name)})
			watchers[key] = append(watchers[key], s)
		}
	}
	// The lookup may have deleted a key that had expired before it was watched.
	c.Tx.ModifiedKeys = c.Tx.ModifiedKeys[:0]
	c.OK()
	return nil
}

func unwatch(c *Call) error {
	c.Session.unwatchAllKeys()
	c.OK()
	return nil
}

func (s *Session) unwatchAllKeys() {
	watchers := s.engine.watchers
	for _, w := range s.watched {
		if others := slices.DeleteFunc(watchers[w.key], func(other *Session) bool { return other == s }); len(others) > 0 {
			watchers[w.key] = others
		} else {
			delete(watchers, w.key)
		}
	}
	s.watched, s.watchedSize, s.isWatchInvalidated = nil, 0, false
}
