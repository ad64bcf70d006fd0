package engine

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

// Role is what a session may do.
type Role uint8

// The roles, in increasing order of permissions.
const (
	RoleNone  Role = iota // AUTH, HELLO, QUIT and RESET
	RoleData              // all but Admin commands
	RoleAdmin             // everything
)

// Client configures a session. The zero Client may do everything.
type Client struct {
	// Authorize returns the role of a password, which is empty before AUTH. Nil gives
	// RoleAdmin to all.
	Authorize func(password string) Role
	// ReadOnly rejects writes, in scripts too.
	ReadOnly bool
	// DB is the database selected at first.
	DB int

	// CloseConnection closes the client's connection. A session that has one is shown
	// by CLIENT LIST, with these addresses.
	CloseConnection func()
	Addr, LocalAddr string
}

// Session is one client's state. Its methods must be called by one goroutine at a
// time, and the last must be Close.
type Session struct {
	engine       *Engine
	client       Client
	out          reply.BufferedWriter
	id           int64
	created      time.Time
	lastActiveAt atomic.Int64 // when the last batch began, in Unix milliseconds

	password string
	role     Role
	call     Call
	// position is the log position that the replies written so far depend on.
	position uint64
	quitting bool
	// caching is set while the client intends to cache the next read.
	caching bool
	// cachedCommand saves a pipeline of one command repeated table lookups.
	cachedCommand *Command

	// The rest is guarded by the user partition's lock, since other sessions access it.
	db                  int
	name                string
	libName, libVersion string
	lastCommand         *Command
	multi               *multiBlock
	watched             []watch
	watchedSize         int
	isWatchInvalidated  bool
	blocked             *waiter
}

// Outcome is the action that the caller must perform after a command.
type Outcome uint8

// The outcomes.
const (
	Replied Outcome = iota
	// MustWait means that no reply has been written. Send those before it, then call
	// [Session.WaitUnblocked].
	MustWait
	// Quit means that the connection should close once the replies are sent.
	Quit
)

// NewSession starts a session whose replies go to w.
func (e *Engine) NewSession(w reply.BufferedWriter, client Client) *Session {
	s := &Session{engine: e, client: client, out: w, id: e.lastID.Add(1), created: e.now(), db: client.DB}
	s.call = Call{Writer: w, Engine: e, Session: s}
	s.RefreshRole()
	if client.CloseConnection != nil {
		e.space.RunUserTx(func(*keyspace.Tx) {
			e.sessions[s.id] = s
			e.stats.connections++
		})
	}
	return s
}

// Close ends the session.
func (s *Session) Close() {
	if s.client.CloseConnection == nil && len(s.watched) == 0 {
		return
	}
	s.engine.space.RunUserTx(func(*keyspace.Tx) {
		s.unwatchAllKeys()
		delete(s.engine.sessions, s.id)
	})
}

// RefreshRole marks the session active and checks its password again, so that a
// revoked one stops working. Call it before each batch of commands.
func (s *Session) RefreshRole() {
	s.lastActiveAt.Store(s.engine.now().UnixMilli())
	s.role = s.getRoleForPassword(s.password)
}

func (s *Session) getRoleForPassword(password string) Role {
	if s.client.Authorize == nil {
		return RoleAdmin
	}
	return s.client.Authorize(password)
}

// DropArguments drops the session's reference to the arguments of its last
// command, so that an idle session does not retain a large request.
func (s *Session) DropArguments() { s.call.Args = nil }

// Role returns what the session may do now.
func (s *Session) Role() Role { return s.role }

// GetRetainedSize returns the bytes that the session keeps between commands:
// queued commands, watched keys and the client's names.
func (s *Session) GetRetainedSize() int {
	size := s.watchedSize + len(s.name) + len(s.libName) + len(s.libVersion) + len(s.password)
	if s.multi != nil {
		const commandOverhead = 64
		size += s.multi.bytes + commandOverhead*len(s.multi.queued)
	}
	return size
}

// RESP3 reports whether HELLO has chosen that protocol.
func (s *Session) RESP3() bool { return s.call.RESP3 }

// WaitDurable blocks until every write that the replies so far depend on is durable.
// Call it before sending them.
func (s *Session) WaitDurable() error { return s.engine.space.WaitDurable(s.position) }

// Do runs one command, of at least its name, and writes one reply.
func (s *Session) Do(args []string) Outcome {
	command, err := s.validateCommand(s.lookupCommand(args[0]), args)
	if err == nil && command.Flags.Has(NoLock) && s.multi == nil {
		s.runCommand(nil, command, args)
		return Replied
	}

	outcome := Replied
	s.runTx(func(tx *keyspace.Tx) {
		if s.dispatchCommand(tx, command, args, err); s.blocked != nil {
			s.blocked, outcome = nil, MustWait
		}
	})
	if s.quitting {
		return Quit
	}
	return outcome
}

// DoBatch runs a prefix of commands, for as long as they are non-blocking key commands
// and afterReply, called after each reply, returns true. It returns how many it ran;
// if that is 0, pass the first to Do. They share one lock acquisition and one clock
// read, which together cost as much as a GET. Unlike Do, it retains no argument.
func (s *Session) DoBatch(commands [][]string, afterReply func() (more bool)) (done int) {
	isBatchable := func(args []string) bool {
		command := s.lookupCommand(args[0])
		return command != nil && command.Flags.Has(ReadOnly|Write) && !command.Flags.Has(Blocking|NoScript)
	}
	if s.multi != nil || !isBatchable(commands[0]) {
		return 0
	}
	s.runTx(func(tx *keyspace.Tx) {
		for more := true; more; more = afterReply() && done < len(commands) && isBatchable(commands[done]) {
			command, err := s.validateCommand(s.lookupCommand(commands[done][0]), commands[done])
			s.dispatchCommand(tx, command, commands[done], err)
			s.engine.notifyModifiedKeys(tx)
			tx.CommitAndContinue()
			done++
		}
	})
	return done
}

func (s *Session) lookupCommand(name string) *Command {
	if last := s.cachedCommand; last == nil || name != last.upperName && name != last.Name {
		s.cachedCommand = s.engine.LookupCommand(name)
	}
	return s.cachedCommand
}

// dispatchCommand rejects, queues or runs a command, given the result of its check.
func (s *Session) dispatchCommand(tx *keyspace.Tx, command *Command, args []string, err error) {
	if err == nil && command.Flags.Has(Write) {
		err = tx.CheckWriteAllowed(command.Flags.Has(DenyOOM))
	}
	switch s.lastCommand = command; {
	case err != nil:
		s.rejectCommand(command, err)
	case s.multi != nil && !command.Flags.Has(NoQueue):
		s.queueCommand(command, args)
	default:
		s.runCommand(tx, command, args)
	}
}

// runTx runs fn in a user transaction, then notifies the watchers and waiters of the
// keys that it modified.
func (s *Session) runTx(fn func(*keyspace.Tx)) {
	e := s.engine
	s.position = max(s.position, e.space.RunUserTx(func(tx *keyspace.Tx) {
		tx.TrackWrites = len(e.watchers) > 0 || len(e.waiters) > 0
		fn(tx)
		e.notifyModifiedKeys(tx)
	}))
}

// validateCommand resolves a subcommand and rejects a command that this session cannot
// run.
func (s *Session) validateCommand(found *Command, args []string) (*Command, error) {
	if found == nil {
		return nil, newUnknownCommandError(args)
	}
	switch command := found.ResolveSubcommand(args); {
	case command == nil:
		return nil, newErrorf("ERR unknown subcommand '%s'. Try %s HELP.", truncateArgument(args[1], 128), strings.ToUpper(found.Name))
	case !command.acceptsArgCount(len(args)):
		return command, newArityError(command.Name)
	case s.caching && s.isCachedRead(command):
		return command, errNoCaching
	case command.Flags.Has(Write|ModifiesServer) && s.client.ReadOnly:
		return command, newErrorf("READONLY '%s' may write, and this request only reads", command.Name)
	default:
		return command, s.checkPermission(command)
	}
}

func (s *Session) checkPermission(command *Command) error {
	switch {
	case s.role == RoleNone && !command.Flags.Has(NoAuth):
		return errNoAuth
	case s.role != RoleAdmin && command.Flags.Has(Admin):
		return newErrorf("NOPERM User default has no permissions to run the '%s' command", command.Name)
	default:
		return nil
	}
}

// rejectCommand writes the error for a command that was not run, and aborts an open
// MULTI block.
func (s *Session) rejectCommand(command *Command, err error) {
	if command != nil {
		command.stats.rejected.Add(1)
	}
	if command != nil && command.Name == "exec" && s.role != RoleNone {
		s.discardMulti()
		err = newExecAbortError(err)
	} else if s.multi != nil {
		s.multi.isAborted = true
	}
	s.engine.stats.countError(err.Error())
	s.call.Error(err.Error())
}

// runCommand executes a checked command. tx is nil for a NoLock command.
func (s *Session) runCommand(tx *keyspace.Tx, command *Command, args []string) (outOfMemory bool) {
	c := &s.call
	c.Args, c.Command, c.Tx, c.ReadOnly, c.AllowOOM = args, command, tx, s.client.ReadOnly, false
	if tx != nil {
		tx.SelectDB(s.db)
	}
	err := c.runWithStats()
	if err == nil {
		return false
	} else if tx != nil {
		s.engine.stats.countError(err.Error())
	}
	c.Error(err.Error())
	return strings.HasPrefix(err.Error(), string(keyspace.ErrOutOfMemory)) // A script adds its line.
}

func newUnknownCommandError(args []string) error {
	const maxShown = 128
	var shown strings.Builder
	for _, arg := range args[1:] {
		if shown.Len() >= maxShown {
			break
		}
		fmt.Fprintf(&shown, "'%s' ", truncateArgument(arg, maxShown-shown.Len()))
	}
	return newErrorf("ERR unknown command '%s', with args beginning with: %s", truncateArgument(args[0], maxShown), shown.String())
}
