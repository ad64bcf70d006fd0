package engine

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/glob"
	"github.com/tollboard/tollboard/internal/number"
)

// threshold is a setting that CONFIG SET can change.
type threshold struct {
	value *int
	parse func(string) (int, error)
}

// getThresholds names the fields of limits.
func getThresholds(limits *keyspace.EncodingLimits) map[string]threshold {
	count := newIntRangeParser(0, math.MaxInt64)
	named := map[string]threshold{
		"set-max-intset-entries":   {&limits.Set.IntsetEntries, count},
		"set-max-listpack-entries": {&limits.Set.Entries, count},
		"set-max-listpack-value":   {&limits.Set.Value, count},
	}
	for _, pack := range [...]string{"listpack", "ziplist"} {
		named["hash-max-"+pack+"-entries"] = threshold{&limits.Hash.Entries, count}
		named["hash-max-"+pack+"-value"] = threshold{&limits.Hash.Value, parseMemory}
		named["zset-max-"+pack+"-entries"] = threshold{&limits.SortedSet.Entries, count}
		named["zset-max-"+pack+"-value"] = threshold{&limits.SortedSet.Value, parseMemory}
		named["list-max-"+pack+"-size"] = threshold{&limits.List.Fill, newIntRangeParser(math.MinInt32, math.MaxInt32)}
	}
	return named
}

func newIntRangeParser(minimum, maximum int64) func(string) (int, error) {
	return func(text string) (int, error) {
		switch n, ok := number.ParseInt(text); {
		case !ok:
			return 0, errors.New("argument couldn't be parsed into an integer")
		case n < minimum || n > maximum:
			return 0, fmt.Errorf("argument must be between %d and %d inclusive", minimum, maximum)
		default:
			return int(n), nil
		}
	}
}

// memoryUnits are those of redis.conf, where a "b" makes a unit binary.
var memoryUnits = map[string]int{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

func parseMemory(text string) (int, error) {
	suffix := strings.TrimLeft(text, "0123456789")
	n, err := strconv.Atoi(strings.TrimSuffix(text, suffix))
	unit, known := memoryUnits[toLowerASCII(suffix)]
	if err != nil || !known || n > math.MaxInt/unit {
		return 0, errors.New("argument must be a memory value")
	}
	return n * unit, nil
}

// getFixedSettings returns the settings that tools query, and that only flags can change.
func (e *Engine) getFixedSettings() map[string]string {
	settings := map[string]string{
		"databases":        strconv.Itoa(keyspace.Databases),
		"maxmemory":        strconv.FormatInt(e.space.MaxMemory(), 10),
		"maxmemory-policy": "noeviction",
		"save":             "", // Snapshots follow the size of the log, not a schedule.
		"appendonly":       "no",
	}
	if e.persistence != nil {
		settings["appendonly"], settings["appendfsync"] = "yes", e.persistence().Fsync
	}
	return settings
}

func configGet(c *Call) error {
	settings, found := c.Engine.getFixedSettings(), map[string]string{}
	for name, t := range getThresholds(c.Tx.EncodingLimits()) {
		settings[name] = strconv.Itoa(*t.value)
	}
	for _, arg := range c.Args[2:] {
		pattern := toLowerASCII(arg)
		for name, value := range settings {
			if !glob.Match(pattern, name) {
				continue
			}
			delete(settings, name)
			if name == pattern {
				name = arg // An exact name is returned in its original case.
			}
			found[name] = value
		}
	}
	c.Map(len(found))
	for _, name := range slices.Sorted(maps.Keys(found)) {
		c.Bulk(name)
		c.Bulk(found[name])
	}
	return nil
}

// configSet changes all the settings that it is given, or none.
func configSet(c *Call) error {
	if len(c.Args)%2 != 0 {
		return errSyntax
	}
	limits := *c.Tx.EncodingLimits()
	named, seen := getThresholds(&limits), map[string]bool{}
	for pair := range slices.Chunk(c.Args[2:], 2) {
		name := toLowerASCII(pair[0])
		var err error
		if t, ok := named[name]; seen[name] {
			err = errors.New("duplicate parameter")
		} else if ok {
			*t.value, err = t.parse(pair[1])
		} else if _, fixed := c.Engine.getFixedSettings()[name]; fixed {
			err = errors.New("can't set immutable config")
		} else {
			return newErrorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", truncateArgument(pair[0], 128))
		}
		if err != nil {
			return newErrorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", pair[0], err)
		}
		seen[name] = true
	}
	*c.Tx.EncodingLimits() = limits
	c.OK()
	return nil
}

func configResetstat(c *Call) error {
	c.Engine.stats = stats{expiredBefore: c.Tx.ExpiredKeyCount()}
	for _, command := range c.Engine.listCommandsAndSubcommands() {
		command.stats.resetCounters()
	}
	c.OK()
	return nil
}
