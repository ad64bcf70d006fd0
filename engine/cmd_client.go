package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

func clientCommand() Command {
	const ownClientFlags, otherClientFlags = NoScript | Connection, NoScript | Connection | Admin
	return Command{Name: "client", Arity: -2, Flags: ownClientFlags, Subcommands: []Command{
		{Name: "id", Arity: 2, Flags: ownClientFlags, Run: clientID},
		{Name: "info", Arity: 2, Flags: ownClientFlags, Run: clientInfo},
		{Name: "getname", Arity: 2, Flags: ownClientFlags, Run: clientGetname},
		{Name: "setname", Syntax: "name", Arity: 3, Flags: ownClientFlags, Run: clientSetname},
		{Name: "setinfo", Syntax: "LIB-NAME name | LIB-VER version", Arity: 4, Flags: ownClientFlags, Run: clientSetinfo},
		{Name: "tracking", Syntax: "OFF | ON OPTIN", Arity: -3, Flags: ownClientFlags, Run: clientTracking},
		{Name: "caching", Syntax: "YES", Arity: 3, Flags: ownClientFlags, Run: clientCaching},
		{Name: "list", Syntax: "[TYPE type | ID id [id ...]]", Arity: -2, Flags: otherClientFlags, Run: clientList},
		{
			Name: "kill", Syntax: "address | [ID id] [ADDR address] [LADDR address] [TYPE type] [USER name] [SKIPME YES | NO]",
			Arity: -3, Flags: otherClientFlags, Run: clientKill,
		},
		{Name: "unblock", Syntax: "id [TIMEOUT | ERROR]", Arity: -3, Flags: otherClientFlags, Run: clientUnblock},
		{Name: "help", Arity: 2, Flags: Connection, Run: HandleHelp},
	}}
}

func clientID(c *Call) error {
	c.Int(c.Session.id)
	return nil
}

func clientGetname(c *Call) error {
	c.writeBulkOrNull([]byte(c.Session.name), c.Session.name != "")
	return nil
}

func clientSetname(c *Call) error {
	if !isValidClientName(c.Args[2]) {
		return errClientName
	}
	c.Session.name = strings.Clone(c.Args[2])
	c.OK()
	return nil
}

func clientSetinfo(c *Call) error {
	switch attribute, value := c.Args[2], c.Args[3]; {
	case !isKeyword(attribute, "lib-name") && !isKeyword(attribute, "lib-ver"):
		return newErrorf("ERR Unrecognized option '%s'", truncateArgument(attribute, 128))
	case !isValidClientName(value):
		return newErrorf("ERR %s cannot contain spaces, newlines or special characters.", attribute)
	case isKeyword(attribute, "lib-name"):
		c.Session.libName = strings.Clone(value)
	default:
		c.Session.libVersion = strings.Clone(value)
	}
	c.OK()
	return nil
}

const errNoCaching = reply.Error("ERR client-side caching is not supported: disable it in the client")

// clientTracking accepts only OPTIN, which by itself requires no invalidation
// messages, since some clients will not connect without it.
func clientTracking(c *Call) error {
	mode := c.Args[2:]
	if off := isKeyword(mode[0], "off"); !off && (len(mode) != 2 || !isKeyword(mode[0], "on") || !isKeyword(mode[1], "optin")) {
		return errNoCaching
	}
	c.OK()
	return nil
}

// clientCaching returns an error and makes the reads that it covers fail too: clients
// ignore this error, and would cache a value that is never invalidated.
func clientCaching(c *Call) error {
	c.Session.caching = true
	return errNoCaching
}

// isCachedRead is called for each command that follows CLIENT CACHING, which covers
// the next command or else a whole MULTI block.
func (s *Session) isCachedRead(command *Command) bool {
	s.caching = command.Name == "multi" || s.multi != nil && command.Name != "exec" && command.Name != "discard"
	return command.Flags.Has(ReadOnly)
}

func clientInfo(c *Call) error {
	c.Verbatim("txt", c.Session.formatClientInfo(c.Tx.Now()))
	return nil
}

// formatClientInfo returns the session's line of CLIENT LIST.
func (s *Session) formatClientInfo(now int64) string {
	flags, queued, command, protocol := "N", -1, "NULL", 2
	if s.multi != nil {
		flags, queued = "x", len(s.multi.queued)
	} else if s.blocked != nil {
		flags = "b"
	}
	if s.lastCommand != nil {
		command = s.lastCommand.Name
	}
	if s.RESP3() {
		protocol = 3
	}
	secondsSince := func(t time.Time) int64 { return max(now-t.UnixMilli(), 0) / 1000 }
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=0 psub=0 ssub=0 "+
		"multi=%d cmd=%s user=default resp=%d lib-name=%s lib-ver=%s\n",
		s.id, s.client.Addr, s.client.LocalAddr, s.name, secondsSince(s.created), secondsSince(time.UnixMilli(s.lastActiveAt.Load())),
		flags, s.db, queued, command, protocol, s.libName, s.libVersion)
}

// isNormalType reads a type of client. Every client here is a normal one.
func isNormalType(name string) (bool, error) {
	if !slices.Contains([]string{"normal", "master", "replica", "slave", "pubsub"}, toLowerASCII(name)) {
		return false, newErrorf("ERR Unknown client type '%s'", truncateArgument(name, 128))
	}
	return isKeyword(name, "normal"), nil
}

func clientList(c *Call) error {
	ids := slices.Sorted(maps.Keys(c.Engine.sessions))
	switch filter := c.Args[2:]; {
	case len(filter) == 0:
	case len(filter) == 2 && isKeyword(filter[0], "type"):
		if normal, err := isNormalType(filter[1]); err != nil {
			return err
		} else if !normal {
			ids = nil
		}
	case len(filter) >= 2 && isKeyword(filter[0], "id"):
		ids = nil
		for _, arg := range filter[1:] {
			id, ok := number.ParseInt(arg)
			if !ok {
				return reply.Error("ERR Invalid client ID")
			}
			ids = append(ids, id)
		}
	default:
		return errSyntax
	}
	var lines strings.Builder
	for _, id := range ids {
		if s := c.Engine.sessions[id]; s != nil {
			lines.WriteString(s.formatClientInfo(c.Tx.Now()))
		}
	}
	c.Verbatim("txt", lines.String())
	return nil
}

func clientKill(c *Call) error {
	filters, byAddress := c.Args[2:], len(c.Args) == 3
	if byAddress {
		filters = []string{"addr", c.Args[2], "skipme", "no"}
	}
	targets, err := filterSessions(c, filters)
	switch {
	case err != nil:
		return err
	case !byAddress:
		c.WriteCount(len(targets))
	case len(targets) == 0:
		return reply.Error("ERR No such client")
	default:
		c.OK()
	}
	for _, s := range targets {
		delete(c.Engine.sessions, s.id)
		if s == c.Session {
			s.quitting = true // It gets its reply first.
		} else {
			s.client.CloseConnection()
		}
	}
	return nil
}

// filterSessions returns the sessions that pass all of CLIENT KILL's filters.
func filterSessions(c *Call, filters []string) ([]*Session, error) {
	sessions, skipMe := slices.Collect(maps.Values(c.Engine.sessions)), true
	keep := func(matches func(*Session) bool) {
		sessions = slices.DeleteFunc(sessions, func(s *Session) bool { return !matches(s) })
	}
	for ; len(filters) >= 2; filters = filters[2:] {
		switch name, value := toLowerASCII(filters[0]), filters[1]; {
		case name == "id":
			id, err := parseAtLeast(value, 1, "ERR client-id should be greater than 0")
			if err != nil {
				return nil, err
			}
			keep(func(s *Session) bool { return s.id == int64(id) })
		case name == "type":
			normal, err := isNormalType(value)
			if err != nil {
				return nil, err
			}
			keep(func(*Session) bool { return normal })
		case name == "addr":
			keep(func(s *Session) bool { return s.client.Addr == value })
		case name == "laddr":
			keep(func(s *Session) bool { return s.client.LocalAddr == value })
		case name == "user":
			if value != "default" {
				return nil, newErrorf("ERR No such user '%s'", truncateArgument(value, 128))
			}
		case name == "skipme" && (isKeyword(value, "yes") || isKeyword(value, "no")):
			skipMe = isKeyword(value, "yes")
		default:
			return nil, errSyntax
		}
	}
	if len(filters) > 0 {
		return nil, errSyntax
	}
	keep(func(s *Session) bool { return !skipMe || s != c.Session })
	return sessions, nil
}

func clientUnblock(c *Call) error {
	var reason error
	switch {
	case len(c.Args) > 4:
		return newSubcommandArityError(c)
	case len(c.Args) == 3 || isKeyword(c.Args[3], "timeout"):
	case isKeyword(c.Args[3], "error"):
		reason = reply.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		return reply.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := parseInt(c.Args[2])
	if err == nil {
		s := c.Engine.sessions[id]
		c.WriteFlag(s != nil && s.cancelWait(reason))
	}
	return err
}
