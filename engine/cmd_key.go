package engine

import (
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

func keyCommands() []Command {
	return []Command{
		{Name: "del", Syntax: "key [key ...]", Arity: -2, Flags: Write, Keys: allKeys, Run: newKeyCountHandler((*keyspace.Tx).Delete)},
		{Name: "unlink", Syntax: "key [key ...]", Arity: -2, Flags: Write, Keys: allKeys, Run: newKeyCountHandler((*keyspace.Tx).Delete)},
		{Name: "exists", Syntax: "key [key ...]", Arity: -2, Flags: ReadOnly, Keys: allKeys, Run: newKeyCountHandler((*keyspace.Tx).Exists)},
		{Name: "touch", Syntax: "key [key ...]", Arity: -2, Flags: ReadOnly, Keys: allKeys, Run: newKeyCountHandler((*keyspace.Tx).Exists)},
		{Name: "type", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: keyType},
		{Name: "rename", Syntax: "key newkey", Arity: 3, Flags: Write, Keys: twoKeys, Run: rename},
		{Name: "renamenx", Syntax: "key newkey", Arity: 3, Flags: Write, Keys: twoKeys, Run: renamenx},
		{Name: "move", Syntax: "key db", Arity: 3, Flags: Write, Keys: firstKey, Run: move},
		{Name: "copy", Syntax: "source destination [DB db] [REPLACE]", Arity: -3, Flags: Write | DenyOOM | AmplifiesMemory, Keys: twoKeys, Run: copyKey},
		{Name: "keys", Syntax: "pattern", Arity: 2, Flags: ReadOnly, Run: keys},
		{Name: "scan", Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Arity: -2, Flags: ReadOnly, Run: scan},
		{Name: "randomkey", Arity: 1, Flags: ReadOnly, Run: randomkey},
		{Name: "object", Arity: -2, Subcommands: []Command{
			{Name: "encoding", Syntax: "key", Arity: 3, Flags: ReadOnly, Keys: secondArg, Run: newKeyInfoHandler(objectEncoding)},
			{Name: "refcount", Syntax: "key", Arity: 3, Flags: ReadOnly, Keys: secondArg, Run: newKeyInfoHandler(objectRefcount)},
			{Name: "idletime", Syntax: "key", Arity: 3, Flags: ReadOnly, Keys: secondArg, Run: newKeyInfoHandler(objectUntracked)},
			{Name: "freq", Syntax: "key", Arity: 3, Flags: ReadOnly, Keys: secondArg, Run: newKeyInfoHandler(objectUntracked)},
			{Name: "help", Arity: 2, Run: HandleHelp},
		}},
	}
}

const errSameKey = reply.Error("ERR source and destination objects are the same")

// newKeyCountHandler returns a handler that counts the keys for which test returns
// true.
func newKeyCountHandler(test func(*keyspace.Tx, string) bool) func(*Call) error {
	return func(c *Call) error {
		c.WriteCount(countTrue(c.Args[1:], func(key string) bool { return test(c.Tx, key) }))
		return nil
	}
}

func keyType(c *Call) error {
	c.Status(c.Tx.Type(c.Args[1]).String())
	return nil
}

func rename(c *Call) error {
	from, to := c.Args[1], c.Args[2]
	if !c.Tx.Exists(from) {
		return errNoSuchKey
	}
	if from != to {
		c.Tx.Rename(from, keyspace.Key{DB: c.Tx.SelectedDB(), Name: to})
	}
	c.OK()
	return nil
}

func renamenx(c *Call) error {
	if !c.Tx.Exists(c.Args[1]) {
		return errNoSuchKey
	}
	return transferKey(c, keyspace.Key{DB: c.Tx.SelectedDB(), Name: c.Args[2]}, false, c.Tx.Rename)
}

func move(c *Call) error {
	db, err := parseDB(c.Args[2])
	if err != nil {
		return err
	} else if db == c.Tx.SelectedDB() {
		return errSameKey
	}
	return transferKey(c, keyspace.Key{DB: db, Name: c.Args[1]}, false, c.Tx.Rename)
}

func copyKey(c *Call) (err error) {
	to, replace := keyspace.Key{DB: c.Tx.SelectedDB(), Name: c.Args[2]}, false
	for rest := c.Args[3:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case isKeyword(rest[0], "replace"):
			replace = true
		case isKeyword(rest[0], "db") && len(rest) > 1:
			rest = rest[1:]
			if to.DB, err = parseDB(rest[0]); err != nil {
				return err
			}
		default:
			return errSyntax
		}
	}
	if to.DB == c.Tx.SelectedDB() && to.Name == c.Args[1] {
		return errSameKey
	} else if err := c.Tx.CheckMemoryLimit(c.Tx.MemoryUsage(c.Args[1])); err != nil {
		return err
	}
	return transferKey(c, to, replace, c.Tx.Copy)
}

// transferKey moves or copies the call's first key, and replies with whether it
// succeeded.
func transferKey(c *Call, to keyspace.Key, replace bool, moveOrCopy func(string, keyspace.Key)) error {
	sourceDB := c.Tx.SelectedDB()
	c.Tx.SelectDB(to.DB)
	isAbsent := !c.Tx.Exists(to.Name)
	c.Tx.SelectDB(sourceDB)
	canTransfer := c.Tx.Exists(c.Args[1]) && (isAbsent || replace)
	if canTransfer {
		moveOrCopy(c.Args[1], to)
	}
	c.WriteFlag(canTransfer)
	return nil
}

func randomkey(c *Call) error {
	if key, ok := c.Tx.RandomKey(); ok {
		c.Bulk(key)
	} else {
		c.Null()
	}
	return nil
}

// newKeyInfoHandler wraps a handler to reply with null for an absent key.
func newKeyInfoHandler(describe func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		if !c.Tx.Exists(c.Args[2]) {
			c.Null()
			return nil
		}
		return describe(c)
	}
}

func objectEncoding(c *Call) error {
	c.Bulk(c.Tx.Encoding(c.Args[2]))
	return nil
}

// objectRefcount is always 1, since no two keys share a value.
func objectRefcount(c *Call) error {
	c.Int(1)
	return nil
}

func objectUntracked(*Call) error {
	return reply.Error("ERR keys are never evicted, so their access time and frequency are not tracked")
}
