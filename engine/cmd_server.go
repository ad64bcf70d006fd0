package engine

import (
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
)

func serverCommands() []Command {
	return []Command{
		{Name: "info", Syntax: "[section ...]", Arity: -1, Run: info},
		{Name: "readonly", Arity: 1, Run: readonly},
		{Name: "config", Arity: -2, Subcommands: []Command{
			{Name: "get", Syntax: "pattern [pattern ...]", Arity: -3, Flags: Admin | NoScript, Run: configGet},
			{Name: "set", Syntax: "name value [name value ...]", Arity: -4, Flags: Admin | NoScript | ModifiesServer, Run: configSet},
			{Name: "resetstat", Arity: 2, Flags: Admin | NoScript | ModifiesServer, Run: configResetstat},
			{Name: "help", Arity: 2, Run: HandleHelp},
		}},
		{Name: "command", Arity: -1, Run: commandInfo, Subcommands: []Command{
			{Name: "count", Arity: 2, Run: commandCount},
			{Name: "list", Syntax: "[FILTERBY MODULE name | ACLCAT category | PATTERN pattern]", Arity: -2, Run: commandList},
			{Name: "info", Syntax: "[name ...]", Arity: -2, Run: commandInfo},
			{Name: "docs", Syntax: "[name ...]", Arity: -2, Run: commandDocs},
			{Name: "getkeys", Syntax: "command [arg ...]", Arity: -3, Run: commandGetkeys},
			{Name: "help", Arity: 2, Run: HandleHelp},
		}},
		{Name: "memory", Arity: -2, Subcommands: []Command{
			{Name: "usage", Syntax: "key [SAMPLES count]", Arity: -3, Flags: ReadOnly, Keys: secondArg, Run: memoryUsage},
			{Name: "help", Arity: 2, Run: HandleHelp},
		}},
		{Name: "function", Arity: -2, Subcommands: []Command{
			{Name: "flush", Syntax: "[ASYNC | SYNC]", Arity: -2, Flags: NoScript, Run: functionFlush},
			{Name: "help", Arity: 2, Run: HandleHelp},
		}},
	}
}

// newSubcommandArityError is for a subcommand with more arguments than its arity can forbid.
func newSubcommandArityError(c *Call) error {
	return newErrorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		c.Args[1], strings.ToUpper(c.Args[0]))
}

// memoryUsage checks SAMPLES but ignores it: every value knows its size.
func memoryUsage(c *Call) error {
	for options := c.Args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !isKeyword(options[0], "samples") {
			return errSyntax
		}
		if samples, err := parseInt(options[1]); err != nil {
			return err
		} else if samples < 0 {
			return errSyntax
		}
	}
	if c.Tx.Exists(c.Args[2]) {
		c.WriteCount(c.Tx.MemoryUsage(c.Args[2]))
	} else {
		c.Null()
	}
	return nil
}

// functionFlush exists for test tools, which call it between cases. No function
// can be loaded, so none is ever left.
func functionFlush(c *Call) error {
	if len(c.Args) > 3 {
		return newSubcommandArityError(c)
	} else if len(c.Args) == 3 && !isKeyword(c.Args[2], "async") && !isKeyword(c.Args[2], "sync") {
		return reply.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	c.OK()
	return nil
}

// readonly is sent by redis-cli --bigkeys, which stops at any other error.
func readonly(*Call) error { return reply.Error("ERR This instance has cluster support disabled") }
