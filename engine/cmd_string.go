package engine

import (
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

// MaxStringLen is the longest that a string value may be.
const MaxStringLen = 512 << 20

const errStringTooLong = reply.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")

func stringCommands() []Command {
	const (
		allocatingWrite = Write | DenyOOM
		expiry          = "EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds"
	)
	pairs := KeySpec{First: 1, Last: -1, Step: 2}
	return []Command{
		{Name: "get", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: get},
		{Name: "getdel", Syntax: "key", Arity: 2, Flags: Write, Keys: firstKey, Run: getdel},
		{Name: "getex", Syntax: "key [" + expiry + " | PERSIST]", Arity: -2, Flags: Write, Keys: firstKey, Run: getex},
		{Name: "getset", Syntax: "key value", Arity: 3, Flags: allocatingWrite, Keys: firstKey, Run: getset},
		{Name: "mget", Syntax: "key [key ...]", Arity: -2, Flags: ReadOnly, Keys: allKeys, Run: mget},
		{Name: "set", Syntax: "key value [NX | XX] [GET] [" + expiry + " | KEEPTTL]", Arity: -3, Flags: allocatingWrite, Keys: firstKey, Run: setString},
		{Name: "setnx", Syntax: "key value", Arity: 3, Flags: allocatingWrite, Keys: firstKey, Run: msetnx},
		{Name: "setex", Syntax: "key seconds value", Arity: 4, Flags: allocatingWrite, Keys: firstKey, Run: inSeconds.setex},
		{Name: "psetex", Syntax: "key milliseconds value", Arity: 4, Flags: allocatingWrite, Keys: firstKey, Run: inMillis.setex},
		{Name: "mset", Syntax: "key value [key value ...]", Arity: -3, Flags: allocatingWrite, Keys: pairs, Run: mset},
		{Name: "msetnx", Syntax: "key value [key value ...]", Arity: -3, Flags: allocatingWrite, Keys: pairs, Run: msetnx},
		{Name: "incr", Syntax: "key", Arity: 2, Flags: allocatingWrite, Keys: firstKey, Run: func(c *Call) error { return incrementKey(c, 1) }},
		{Name: "decr", Syntax: "key", Arity: 2, Flags: allocatingWrite, Keys: firstKey, Run: func(c *Call) error { return incrementKey(c, -1) }},
		{Name: "incrby", Syntax: "key increment", Arity: 3, Flags: allocatingWrite, Keys: firstKey, Run: incrby},
		{Name: "decrby", Syntax: "key decrement", Arity: 3, Flags: allocatingWrite, Keys: firstKey, Run: decrby},
		{Name: "incrbyfloat", Syntax: "key increment", Arity: 3, Flags: allocatingWrite | AmplifiesMemory, Keys: firstKey, Run: incrbyfloat},
		{Name: "strlen", Syntax: "key", Arity: 2, Flags: ReadOnly, Keys: firstKey, Run: strlen},
		{Name: "append", Syntax: "key value", Arity: 3, Flags: allocatingWrite, Keys: firstKey, Run: appendString},
		{Name: "getrange", Syntax: "key start end", Arity: 4, Flags: ReadOnly, Keys: firstKey, Run: getrange},
		{Name: "substr", Syntax: "key start end", Arity: 4, Flags: ReadOnly, Keys: firstKey, Run: getrange},
		{Name: "setrange", Syntax: "key offset value", Arity: 4, Flags: allocatingWrite | AmplifiesMemory, Keys: firstKey, Run: setrange},
		{Name: "lcs", Syntax: "key key [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]", Arity: -3, Flags: ReadOnly, Keys: twoKeys, Run: lcs},
	}
}

func get(c *Call) error {
	value, exists, err := c.Tx.String(c.Args[1])
	if err == nil {
		c.writeBulkOrNull(value, exists)
	}
	return err
}

func (c *Call) writeBulkOrNull(value []byte, exists bool) {
	if exists {
		c.BulkBytes(value)
	} else {
		c.Null()
	}
}

func getdel(c *Call) error {
	err := get(c)
	if err == nil {
		c.Tx.Delete(c.Args[1])
	}
	return err
}

func getset(c *Call) error {
	err := get(c)
	if err == nil {
		c.Tx.SetString(c.Args[1], c.Args[2], 0)
	}
	return err
}

func mget(c *Call) error {
	c.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		value, exists, _ := c.Tx.String(key) // Another type reads as absent.
		c.writeBulkOrNull(value, exists)
	}
	return nil
}

// stringOptions are the options of SET and GETEX.
type stringOptions struct {
	nx, xx, get bool
	// hasExpiryFlag is the expiry option that has no time argument: KEEPTTL or PERSIST.
	hasExpiryFlag bool
	format        expiryFormat
	time          string
}

func parseStringOptions(args []string, expiryFlagName string) (o stringOptions, err error) {
	isSet := expiryFlagName == "keepttl"
	for ; len(args) > 0; args = args[1:] {
		var format expiryFormat
		switch option := args[0]; {
		case isKeyword(option, "nx") && isSet && !o.xx:
			o.nx = true
		case isKeyword(option, "xx") && isSet && !o.nx:
			o.xx = true
		case isKeyword(option, "get") && isSet:
			o.get = true
		case isKeyword(option, expiryFlagName) && !o.hasExpiryTime():
			o.hasExpiryFlag = true
		case isKeyword(option, "ex"):
			format = inSeconds
		case isKeyword(option, "px"):
			format = inMillis
		case isKeyword(option, "exat"):
			format = atSeconds
		case isKeyword(option, "pxat"):
			format = atMillis
		default:
			return o, errSyntax
		}
		if format.unit == 0 {
			continue
		}
		if len(args) < 2 || o.hasExpiryFlag || o.hasExpiryTime() && o.format != format {
			return o, errSyntax
		}
		args = args[1:]
		o.format, o.time = format, args[0]
	}
	return o, nil
}

func (o *stringOptions) hasExpiryTime() bool { return o.format.unit != 0 }

func (o *stringOptions) parseExpiry(c *Call) (int64, error) {
	if !o.hasExpiryTime() {
		return 0, nil
	}
	return o.format.parseExpiry(c, o.time, 1)
}

func setString(c *Call) error {
	key := c.Args[1]
	o, err := parseStringOptions(c.Args[3:], "keepttl")
	if err != nil {
		return err
	}
	at, err := o.parseExpiry(c)
	if err == nil && o.get {
		err = get(c)
	}
	if err != nil {
		return err
	}
	if o.hasExpiryFlag {
		at = keyspace.KeepExpiry
	}
	isRejected := o.nx && c.Tx.Exists(key) || o.xx && !c.Tx.Exists(key)
	if !isRejected {
		c.Tx.SetString(key, c.Args[2], at)
	}
	switch {
	case o.get:
	case isRejected:
		c.Null()
	default:
		c.OK()
	}
	return nil
}

func getex(c *Call) error {
	key := c.Args[1]
	o, err := parseStringOptions(c.Args[2:], "persist")
	if err != nil {
		return err
	}
	if c.Tx.Type(key) != keyspace.String {
		return get(c)
	}
	at, err := o.parseExpiry(c)
	if err != nil {
		return err
	}
	err = get(c)
	if o.hasExpiryTime() {
		c.Tx.SetExpiryOrDelete(key, at)
	} else if o.hasExpiryFlag && c.Tx.ExpireAt(key) != 0 {
		c.Tx.SetExpiry(key, 0)
	}
	return err
}

func (f expiryFormat) setex(c *Call) error {
	at, err := f.parseExpiry(c, c.Args[2], 1)
	if err == nil {
		c.Tx.SetString(c.Args[1], c.Args[3], at)
		c.OK()
	}
	return err
}

func mset(c *Call) error {
	if len(c.Args)%2 == 0 {
		return newArityError(c.Command.Name)
	}
	setPairs(c)
	c.OK()
	return nil
}

func msetnx(c *Call) error {
	if len(c.Args)%2 == 0 {
		return newArityError(c.Command.Name)
	}
	isAbsent := true
	for i := 1; i < len(c.Args) && isAbsent; i += 2 {
		isAbsent = !c.Tx.Exists(c.Args[i])
	}
	if isAbsent {
		setPairs(c)
	}
	c.WriteFlag(isAbsent)
	return nil
}

func setPairs(c *Call) {
	for i := 1; i < len(c.Args); i += 2 {
		c.Tx.SetString(c.Args[i], c.Args[i+1], 0)
	}
}

func strlen(c *Call) error {
	value, _, err := c.Tx.String(c.Args[1])
	if err == nil {
		c.WriteCount(len(value))
	}
	return err
}

func appendString(c *Call) error {
	key, tail := c.Args[1], c.Args[2]
	switch value, exists, err := c.Tx.String(key); {
	case err != nil:
		return err
	case len(value)+len(tail) > MaxStringLen:
		return errStringTooLong
	case exists:
		c.WriteCount(c.Tx.WriteString(key, len(value), tail))
	default:
		c.Tx.SetString(key, tail, 0)
		c.WriteCount(len(tail))
	}
	return nil
}

func getrange(c *Call) error {
	start, end, err := parseInts(c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	value, _, err := c.Tx.String(c.Args[1])
	if err != nil {
		return err
	}
	if end < start && start < 0 {
		value = nil
	}
	first, count := normalizeStringRange(start, end, len(value))
	c.BulkBytes(value[first : first+count])
	return nil
}

// normalizeStringRange is [keyspace.ClampRange], but an end before the string still means its
// first unit.
func normalizeStringRange(start, end int64, length int) (first, count int) {
	return keyspace.ClampRange(start, max(end, -int64(length)), length)
}

func setrange(c *Call) error {
	key, data := c.Args[1], c.Args[3]
	offset, err := parseInt(c.Args[2])
	if err != nil {
		return err
	} else if offset < 0 {
		return reply.Error("ERR offset is out of range")
	}
	switch value, _, err := c.Tx.String(key); {
	case err != nil:
		return err
	case data == "":
		c.WriteCount(len(value))
	case offset > int64(MaxStringLen-len(data)):
		return errStringTooLong
	default:
		if err := c.checkPaddingMemory(value, int(offset)); err != nil {
			return err
		}
		c.WriteCount(c.Tx.WriteString(key, int(offset), data))
	}
	return nil
}

// checkPaddingMemory checks the memory limit for the zero bytes between a string's end
// and offset.
func (c *Call) checkPaddingMemory(value []byte, offset int) error {
	if offset <= len(value) {
		return nil
	}
	return c.Tx.CheckMemoryLimit(offset - len(value))
}
