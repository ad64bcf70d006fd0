package engine

import (
	"strconv"

	"github.com/tollboard/tollboard/engine/internal/stringarena"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/glob"
)

// scanner is one call of SCAN, HSCAN, SSCAN or ZSCAN.
type scanner struct {
	count    int64
	pattern  string
	typeName *string // for SCAN alone; nil for any
	seen     int64
	found    []string
	stringarena.Arena
}

func parseCursor(arg string) (uint64, error) {
	cursor, err := strconv.ParseUint(arg, 10, 64)
	if err != nil && arg != "" {
		return 0, reply.Error("ERR invalid cursor")
	}
	return cursor, nil
}

// runScan parses the options and calls step, which visits a few entries and returns
// the next cursor, until enough have been seen. Then it writes the reply.
func runScan(c *Call, cursor uint64, options []string, step func(*scanner, uint64) uint64) error {
	s := scanner{count: 10, pattern: "*"}
	for ; len(options) > 0; options = options[2:] {
		switch {
		case len(options) < 2:
			return errSyntax
		case isKeyword(options[0], "count"):
			var err error
			if s.count, err = parseInt(options[1]); err != nil {
				return err
			} else if s.count < 1 {
				return errSyntax
			}
		case isKeyword(options[0], "match"):
			s.pattern = options[1]
		case isKeyword(options[0], "type") && c.Command.Name == "scan":
			s.typeName = new(toLowerASCII(options[1]))
		default:
			return errSyntax
		}
	}
	// Steps are counted too, since a run of expired keys yields nothing.
	for steps := int64(1); ; steps++ {
		if cursor = step(&s, cursor); cursor == 0 || s.seen >= s.count || steps/10 >= s.count {
			break
		}
	}
	c.Array(2)
	c.Bulk(strconv.FormatUint(cursor, 10))
	c.writeBulks(s.found)
	return nil
}

// scanCollection implements HSCAN, SSCAN and ZSCAN, given the result of opening the
// key. The checks come in Redis's order.
func scanCollection(c *Call, length int, openErr error, step func(*scanner, uint64) uint64) error {
	cursor, err := parseCursor(c.Args[2])
	switch {
	case err != nil:
		return err
	case openErr != nil:
		return openErr
	case length == 0:
		return runScan(c, 0, nil, step)
	default:
		return runScan(c, cursor, c.Args[3:], step)
	}
}

// collectIfMatch keeps name, and the values that go with it, if it fits the pattern.
func (s *scanner) collectIfMatch(name []byte, values ...[]byte) {
	s.seen++
	if s.pattern != "*" && !glob.Match(s.pattern, name) {
		return
	}
	s.found = append(s.found, s.Copy(name))
	for _, value := range values {
		s.found = append(s.found, s.Copy(value))
	}
}

// writeBulks writes an array of strings.
func (c *Call) writeBulks(items []string) {
	c.Array(len(items))
	for _, item := range items {
		c.Bulk(item)
	}
}

func scan(c *Call) error {
	cursor, err := parseCursor(c.Args[1])
	if err != nil {
		return err
	}
	return runScan(c, cursor, c.Args[2:], func(s *scanner, cursor uint64) uint64 {
		return c.Tx.Scan(cursor, func(key []byte, kind keyspace.Type) {
			if s.typeName == nil || *s.typeName == kind.String() {
				s.collectIfMatch(key)
			} else {
				s.seen++
			}
		})
	})
}

func keys(c *Call) error {
	s := scanner{pattern: c.Args[1]}
	visit := func(key []byte, _ keyspace.Type) { s.collectIfMatch(key) }
	for cursor := c.Tx.Scan(0, visit); cursor != 0; {
		cursor = c.Tx.Scan(cursor, visit)
	}
	c.writeBulks(s.found)
	return nil
}
