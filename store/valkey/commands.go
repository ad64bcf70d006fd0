package valkey

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// commandTable holds the reply to COMMAND, by lower-case command name. A subcommand is
// named "object|encoding".
type commandTable map[string]commandSpec

type commandSpec struct {
	name     string
	firstKey int
	// flags holds the command's flags and its ACL categories.
	flags []string
}

// loadCommandTable sends COMMAND on first use and caches the result.
func (s *Store) loadCommandTable(ctx context.Context) (commandTable, error) {
	if known := s.commands.Load(); known != nil {
		return *known, nil
	}
	req := &request{commands: []command{newCommand("COMMAND")}}
	for _, n := range s.topology.Load().nodes {
		if n.getOutageCause() == nil {
			req.target = n
		}
	}
	s.executeRequests(ctx, connKey{forUserCommands: true}, []*request{req})
	all, err := req.getResult()
	if err != nil {
		return nil, err
	}
	table := commandTable{}
	table.addCommands(all.Items)
	s.commands.Store(&table)
	return table, nil
}

func (t commandTable) addCommands(commands []reply.Value) {
	const name, flags, firstKey, categories, subcommands = 0, 2, 3, 6, 9
	for _, c := range commands {
		if len(c.Items) <= subcommands {
			continue
		}
		entry := commandSpec{name: strings.ToLower(c.Items[name].Text), firstKey: int(c.Items[firstKey].Int)}
		for _, flag := range slices.Concat(c.Items[flags].Items, c.Items[categories].Items) {
			entry.flags = append(entry.flags, flag.Text)
		}
		t[entry.name] = entry
		t.addCommands(c.Items[subcommands].Items)
	}
}

func (t commandTable) findCommand(args []string) (commandSpec, bool) {
	name := strings.ToLower(args[0])
	if len(args) > 1 {
		if sub, ok := t[name+"|"+strings.ToLower(args[1])]; ok {
			return sub, true
		}
	}
	c, ok := t[name]
	return c, ok && !strings.Contains(name, "|")
}

func (c commandSpec) hasAnyFlag(flags ...string) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool { return slices.Contains(flags, flag) })
}

func (c commandSpec) getContainerName() string {
	family, _, _ := strings.Cut(c.name, "|")
	return family
}

func (c commandSpec) mayWrite() bool {
	switch c.name {
	case "eval", "evalsha", "fcall", "publish", "spublish", "script|load", "script|flush", "script|kill", "config|set", "config|resetstat", "config|rewrite":
		return true
	default:
		return c.hasAnyFlag("write")
	}
}

// findFirstKey returns the command's first key.
func (c commandSpec) findFirstKey(args []string) (string, bool) {
	at := c.firstKey
	if at == 0 && c.hasAnyFlag("movablekeys") {
		// These take a key count followed by the keys; for scripts the count follows the
		// source.
		count := 1
		if c.hasAnyFlag("@scripting") {
			count = 2
		}
		if count < len(args) {
			if n, _ := strconv.Atoi(args[count]); n > 0 {
				at = count + 1
			}
		}
	}
	if at == 0 || at >= len(args) {
		return "", false
	}
	return args[at], true
}

// getRejection returns the error reply if the command is not allowed in batch, or "".
func (c commandSpec) getRejection(batch store.Batch) string {
	family := c.getContainerName()
	name := strings.ToUpper(family)
	isStateless := family == "ping" || family == "echo" || family == "command"
	switch {
	case c.hasAnyFlag("blocking", "@blocking", "@connection", "@transaction") && !isStateless, strings.HasSuffix(family, "subscribe"):
		return store.NewConnectionRequiredError(family).Error()
	case family == "flushall", family == "swapdb", family == "flushdb" && batch.DB == 0:
		return "ERR " + name + " would also delete the limits and leaderboards in this store; if you mean that, send it to the store itself"
	case (family == "config" || family == "flushdb") && !batch.Admin:
		return "NOPERM " + name + " needs the admin scope"
	case c.hasAnyFlag("admin") && family != "config":
		return "ERR " + name + " administers the store; send it to the store itself"
	case batch.ReadOnly && c.mayWrite():
		return "ERR " + name + " may write, and this request only reads"
	default:
		return ""
	}
}
