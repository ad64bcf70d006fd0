package engine

// HandleHelp is the handler of a HELP subcommand. It lists the parent's subcommands.
func HandleHelp(c *Call) error {
	siblings := c.Engine.LookupCommand(c.Args[0]).Subcommands
	c.Array(len(siblings))
	for _, sub := range siblings {
		c.Status(sub.FormatUsage())
	}
	return nil
}
