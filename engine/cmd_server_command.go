package engine

import (
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/glob"
)

// listCommandsAndSubcommands returns every row of the table, each command before
// its subcommands.
func (e *Engine) listCommandsAndSubcommands() (all []*Command) {
	for _, command := range e.Commands() {
		all = append(all, command)
		for i := range command.Subcommands {
			all = append(all, &command.Subcommands[i])
		}
	}
	return all
}

// lookupNamedCommands returns the commands that follow the subcommand's name, with
// nil for an unknown one, or all if none does.
func lookupNamedCommands(c *Call) (commands []*Command) {
	if len(c.Args) <= 2 {
		return c.Engine.Commands()
	}
	for _, name := range c.Args[2:] {
		nameParts := strings.SplitN(name, "|", 2)
		command := c.Engine.LookupCommand(nameParts[0])
		if command != nil {
			command = command.ResolveSubcommand(nameParts)
		}
		if command != nil && !isKeyword(name, command.Name) {
			command = nil
		}
		commands = append(commands, command)
	}
	return commands
}

func commandCount(c *Call) error {
	c.WriteCount(len(c.Engine.Commands()))
	return nil
}

func commandList(c *Call) error {
	var matches func(*Command) bool
	switch filter := c.Args[2:]; {
	case len(filter) == 0:
		matches = func(*Command) bool { return true }
	case len(filter) != 3 || !isKeyword(filter[0], "filterby"):
		return errSyntax
	case isKeyword(filter[1], "module"):
		matches = func(*Command) bool { return false }
	case isKeyword(filter[1], "aclcat"):
		matches = func(command *Command) bool {
			return slices.Contains(command.getCategories(), "@"+toLowerASCII(filter[2]))
		}
	case isKeyword(filter[1], "pattern"):
		matches = func(command *Command) bool { return glob.Match(toLowerASCII(filter[2]), command.Name) }
	default:
		return errSyntax
	}
	var names []string
	for _, command := range c.Engine.listCommandsAndSubcommands() {
		if matches(command) {
			names = append(names, command.Name)
		}
	}
	c.writeBulks(names)
	return nil
}

// flagNames are Redis's names for the flags, and for the ACL categories that they
// imply.
var flagNames = []struct {
	flag           Flags
	name, category string
}{
	{Write, "write", "@write"},
	{ReadOnly, "readonly", "@read"},
	{DenyOOM, "denyoom", ""},
	{Admin, "admin", "@admin"},
	{NoScript, "noscript", ""},
	{Blocking, "blocking", "@blocking"},
	{NoAuth, "no_auth", ""},
}

var groupCategories = map[string]string{
	"string": "@string", "bitmap": "@bitmap", "list": "@list", "set": "@set", "sorted-set": "@sortedset", "hash": "@hash",
	"generic": "@keyspace", "transactions": "@transaction", "connection": "@connection", "scripting": "@scripting",
}

func (c *Command) getFlagNames() (names []string) {
	for _, f := range flagNames {
		if c.Flags.Has(f.flag) {
			names = append(names, f.name)
		}
	}
	if c.Keys.NumKeysIndex > 0 {
		names = append(names, "movablekeys")
	}
	return names
}

func (c *Command) getCategories() (names []string) {
	for _, f := range flagNames {
		if c.Flags.Has(f.flag) && f.category != "" {
			names = append(names, f.category)
		}
	}
	if category, ok := groupCategories[c.Group]; ok {
		names = append(names, category)
	}
	return names
}

func commandInfo(c *Call) error {
	commands := lookupNamedCommands(c)
	c.Array(len(commands))
	for _, command := range commands {
		if command == nil {
			c.Null()
		} else {
			c.writeCommandInfo(command)
		}
	}
	return nil
}

func (c *Call) writeCommandInfo(command *Command) {
	c.Array(10)
	c.Bulk(command.Name)
	c.WriteCount(command.Arity)
	c.writeStatuses(command.getFlagNames())
	c.WriteCount(command.Keys.First)
	c.WriteCount(command.Keys.Last)
	c.WriteCount(command.Keys.Step)
	c.writeStatuses(command.getCategories())
	// Tips and key specifications guide the clients of a cluster.
	c.Set(0)
	c.Set(0)
	c.Array(len(command.Subcommands))
	for i := range command.Subcommands {
		c.writeCommandInfo(&command.Subcommands[i])
	}
}

func (c *Call) writeStatuses(names []string) {
	c.Set(len(names))
	for _, name := range names {
		c.Status(name)
	}
}

func commandDocs(c *Call) error {
	commands := slices.DeleteFunc(lookupNamedCommands(c), func(command *Command) bool { return command == nil })
	c.Map(len(commands))
	for _, command := range commands {
		c.writeCommandDocs(command)
	}
	return nil
}

// writeCommandDocs gives the syntax as the summary, which is what redis-cli's help shows.
func (c *Call) writeCommandDocs(command *Command) {
	c.Bulk(command.Name)
	c.Map(2 + min(len(command.Subcommands), 1))
	for _, text := range [...]string{"summary", command.FormatUsage(), "group", command.Group} {
		c.Bulk(text)
	}
	if len(command.Subcommands) > 0 {
		c.Bulk("subcommands")
		c.Map(len(command.Subcommands))
		for i := range command.Subcommands {
			c.writeCommandDocs(&command.Subcommands[i])
		}
	}
}

func commandGetkeys(c *Call) error {
	args := c.Args[2:]
	command := c.Engine.LookupCommand(args[0])
	if command != nil {
		command = command.ResolveSubcommand(args)
	}
	switch {
	case command == nil:
		return reply.Error("ERR Invalid command specified")
	case command.Keys == KeySpec{}:
		return reply.Error("ERR The command has no key arguments")
	case !command.acceptsArgCount(len(args)):
		return reply.Error("ERR Invalid number of arguments specified for command")
	}
	keys, ok := command.Keys.AppendKeys(nil, args)
	if !ok {
		return reply.Error("ERR Invalid arguments specified for command")
	}
	c.writeBulks(keys)
	return nil
}
