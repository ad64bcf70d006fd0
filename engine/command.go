package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/internal/number"
)

// Command is a row of the command table.
type Command struct {
	// Name is in lower case. RegisterCommands makes a subcommand's "parent|name".
	Name string
	// Syntax shows the arguments, for the manual: "key field [field ...]".
	Syntax string
	// Arity counts the arguments with the name; -n means at least n.
	Arity int
	Flags Flags
	Keys  KeySpec
	// Run executes the command and writes its reply. It returns an error, which is a
	// [reply.Error], only before it has written any reply.
	Run func(*Call) error
	// Subcommands are chosen by the first argument. Run, if there is one, handles the
	// command without a subcommand.
	Subcommands []Command
	// Group is the part of the manual that lists the command; RegisterCommands sets it.
	Group string

	upperName string
	stats     *commandStats
}

// Flags describe a command.
type Flags uint16

// The flags.
const (
	ReadOnly        Flags = 1 << iota // reads keys and changes none
	Write                             // may change keys
	DenyOOM                           // may allocate, so is rejected at the memory limit
	AmplifiesMemory                   // may allocate far more than the size of its arguments
	Blocking                          // may wait for a key
	Admin                             // needs [RoleAdmin]
	NoScript                          // is rejected in scripts
	Connection                        // concerns the session, so only RESP has it
	NoAuth                            // is allowed before AUTH
	NoQueue                           // runs at once inside MULTI, not queued
	NoLock                            // runs without the user partition's lock and, outside MULTI, without a Tx
	ModifiesServer                    // modifies server state but no key; rejected for read-only clients
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// KeySpec specifies which arguments are keys.
type KeySpec struct {
	// First, Last and Step define a range of key arguments; a negative Last counts from
	// the end. First is 0 if there is no such range.
	First, Last, Step int
	// NumKeysIndex is the index of an argument that counts the keys following it, or 0.
	NumKeysIndex int
}

// Common key positions.
var (
	firstKey  = KeySpec{First: 1, Last: 1, Step: 1}
	twoKeys   = KeySpec{First: 1, Last: 2, Step: 1}
	secondArg = KeySpec{First: 2, Last: 2, Step: 1}
	allKeys   = KeySpec{First: 1, Last: -1, Step: 1}
)

// AppendKeys appends the keys among args, which fit the command's arity. It reports
// false if a count of keys is not valid.
func (k KeySpec) AppendKeys(keys, args []string) (_ []string, ok bool) {
	last := k.Last
	if last < 0 {
		last += len(args)
	}
	for i := k.First; k.First > 0 && i <= last; i += k.Step {
		keys = append(keys, args[i])
	}
	if k.NumKeysIndex == 0 {
		return keys, true
	}
	rest := args[k.NumKeysIndex+1:]
	n, ok := number.ParseInt(args[k.NumKeysIndex])
	if !ok || n < 0 || n > int64(len(rest)) {
		return keys, false
	}
	return append(keys, rest[:n]...), true
}

func (e *Engine) registerBuiltins() {
	e.RegisterCommands("string", stringCommands()...)
	e.RegisterCommands("bitmap", bitCommands()...)
	e.RegisterCommands("list", listCommands()...)
	e.RegisterCommands("set", setCommands()...)
	e.RegisterCommands("sorted-set", sortedSetCommands()...)
	e.RegisterCommands("hash", hashCommands()...)
	e.RegisterCommands("generic", keyCommands()...)
	e.RegisterCommands("generic", expireCommands()...)
	e.RegisterCommands("transactions", multiCommands()...)
	e.RegisterCommands("connection", connectionCommands()...)
	e.RegisterCommands("connection", clientCommand())
	e.RegisterCommands("server", databaseCommands()...)
	e.RegisterCommands("server", serverCommands()...)
}

// RegisterCommands adds commands to the table. Call it before the first session.
func (e *Engine) RegisterCommands(group string, commands ...Command) {
	for _, command := range commands {
		command.Group, command.upperName, command.stats = group, strings.ToUpper(command.Name), new(commandStats)
		command.Subcommands = slices.Clone(command.Subcommands)
		for i := range command.Subcommands {
			sub := &command.Subcommands[i]
			sub.Name, sub.Group, sub.stats = command.Name+"|"+sub.Name, group, new(commandStats)
		}
		// Lower-case and upper-case names are found without converting the name.
		e.commands[command.Name] = &command
		e.commands[command.upperName] = &command
	}
}

// LookupCommand finds a command by its name in any case, or returns nil.
func (e *Engine) LookupCommand(name string) *Command {
	if command := e.commands[name]; command != nil {
		return command
	}
	return e.commands[toLowerASCII(name)]
}

// Commands returns the table, sorted by name.
func (e *Engine) Commands() []*Command {
	return slices.Compact(slices.SortedFunc(maps.Values(e.commands), func(a, b *Command) int {
		return strings.Compare(a.Name, b.Name)
	}))
}

// ResolveSubcommand returns the command itself or the subcommand that args name, which
// is nil if there is no such subcommand.
func (c *Command) ResolveSubcommand(args []string) *Command {
	if c.Subcommands == nil || len(args) < 2 {
		return c
	}
	name := toLowerASCII(args[1])
	for i := range c.Subcommands {
		if sub := &c.Subcommands[i]; sub.Name[len(c.Name)+1:] == name {
			return sub
		}
	}
	return nil
}

// FormatUsage shows how the command is typed: "CONFIG GET pattern [pattern ...]".
func (c *Command) FormatUsage() string {
	return strings.TrimSpace(strings.ToUpper(strings.Replace(c.Name, "|", " ", 1)) + " " + c.Syntax)
}

func (c *Command) acceptsArgCount(args int) bool {
	return args == c.Arity || c.Arity < 0 && args >= -c.Arity
}
