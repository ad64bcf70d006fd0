package engine

import (
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// RedisVersion is the version whose behaviour the engine follows. Clients
// read it to learn which commands they may send.
const RedisVersion = "7.2.0"

func connectionCommands() []Command {
	const handshake = NoScript | Connection | NoAuth
	return []Command{
		{Name: "ping", Syntax: "[message]", Arity: -1, Run: ping},
		{Name: "echo", Syntax: "message", Arity: 2, Run: echo},
		{Name: "select", Syntax: "index", Arity: 2, Flags: Connection, Run: selectDB},
		{Name: "auth", Syntax: "[username] password", Arity: -2, Flags: handshake, Run: auth},
		{Name: "hello", Syntax: "[protover [AUTH username password] [SETNAME name]]", Arity: -1, Flags: handshake, Run: hello},
		{Name: "quit", Arity: -1, Flags: handshake | NoQueue, Run: quit},
		{Name: "reset", Arity: 1, Flags: handshake | NoQueue, Run: reset},
	}
}

func ping(c *Call) error {
	switch len(c.Args) {
	case 1:
		c.Status("PONG")
	case 2:
		c.Bulk(c.Args[1])
	default:
		return newArityError("ping")
	}
	return nil
}

func echo(c *Call) error {
	c.Bulk(c.Args[1])
	return nil
}

func selectDB(c *Call) error {
	db, err := parseDB(c.Args[1])
	if err != nil {
		return err
	}
	c.Tx.SelectDB(db)
	if !c.scripted {
		c.Session.db = db
	}
	c.OK()
	return nil
}

func auth(c *Call) error {
	switch {
	case len(c.Args) > 3:
		return errSyntax
	case len(c.Args) == 2 && c.Session.getRoleForPassword("") != RoleNone:
		return reply.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if err := c.Session.authenticateClient(c.Args[len(c.Args)-1]); err != nil {
		return err
	}
	c.OK()
	return nil
}

// authenticateClient ignores the user name, since the password is a token that identifies
// the client.
func (s *Session) authenticateClient(password string) error {
	role := s.getRoleForPassword(password)
	if role == RoleNone {
		return reply.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	s.password, s.role = strings.Clone(password), role
	return nil
}

func hello(c *Call) error {
	s, resp3 := c.Session, c.RESP3
	if len(c.Args) > 1 {
		version, ok := number.ParseInt(c.Args[1])
		if !ok {
			return reply.Error("ERR Protocol version is not an integer or out of range")
		} else if version != 2 && version != 3 {
			return reply.Error("NOPROTO unsupported protocol version")
		}
		resp3 = version == 3
	}
	var password *string
	name := s.name
	for rest := c.Args[min(2, len(c.Args)):]; len(rest) > 0; {
		switch {
		case isKeyword(rest[0], "auth") && len(rest) >= 3:
			password, rest = &rest[2], rest[3:]
		case isKeyword(rest[0], "setname") && len(rest) >= 2:
			if !isValidClientName(rest[1]) {
				return errClientName
			}
			name, rest = strings.Clone(rest[1]), rest[2:]
		default:
			return newErrorf("ERR Syntax error in HELLO option '%s'", truncateArgument(rest[0], 128))
		}
	}
	if password != nil {
		if err := s.authenticateClient(*password); err != nil {
			return err
		}
	}
	if s.role == RoleNone {
		return reply.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the " +
			"RESP protocol version at the same time")
	}
	s.name, c.RESP3 = name, resp3
	writeHelloReply(c)
	return nil
}

func writeHelloReply(c *Call) {
	protocol := 2
	if c.RESP3 {
		protocol = 3
	}
	c.Map(7)
	for _, text := range [...]string{"server", "redis", "version", RedisVersion, "proto"} {
		c.Bulk(text)
	}
	c.WriteCount(protocol)
	c.Bulk("id")
	c.Int(c.Session.id)
	for _, text := range [...]string{"mode", "standalone", "role", "master", "modules"} {
		c.Bulk(text)
	}
	c.Array(0)
}

const errClientName = reply.Error("ERR Client names cannot contain spaces, newlines or special characters.")

// isValidClientName reports whether name can appear in a line of CLIENT LIST.
func isValidClientName(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func quit(c *Call) error {
	c.Session.quitting = true
	c.OK()
	return nil
}

func reset(c *Call) error {
	s := c.Session
	s.discardMulti()
	s.db, s.name, s.password, s.role, c.RESP3 = 0, "", "", s.getRoleForPassword(""), false
	c.Status("RESET")
	return nil
}
