package engine

import (
	"math"

	"github.com/tollboard/tollboard/engine/reply"
)

// This file holds what the commands of several collection types share.

// countTrue applies fn to each argument, and counts the true results.
func countTrue(args []string, fn func(string) bool) (n int) {
	for _, arg := range args {
		if fn(arg) {
			n++
		}
	}
	return n
}

// openFirstNonEmpty opens the first of keys that exists, or returns an empty
// collection.
func openFirstNonEmpty[H interface{ Len() int }](keys []string, open func(string) (H, error)) (key string, handle H, err error) {
	for _, key = range keys {
		if handle, err = open(key); err != nil || handle.Len() > 0 {
			break
		}
	}
	return key, handle, err
}

// parseSignedCount parses an integer whose sign selects a mode, and whose negation
// therefore must not overflow.
func parseSignedCount(arg string) (int, error) {
	n, err := parseInt(arg)
	if n == math.MinInt64 {
		return 0, newErrorf("ERR value is out of range, value must between %d and %d", -math.MaxInt64, math.MaxInt64)
	}
	return int(n), err
}

// parsePopCount reads the "[count]" that follows the key of a pop.
func parsePopCount(c *Call) (count int, counted bool, err error) {
	switch len(c.Args) {
	case 2:
		return 1, false, nil
	case 3:
		count, err = parseAtLeast(c.Args[2], 0, errNotPositive)
		return count, true, err
	default:
		return 0, false, errSyntax
	}
}

const errNumKeys = reply.Error("ERR numkeys should be greater than 0")

// multiPop is the request of LMPOP, ZMPOP and their blocking forms.
type multiPop struct {
	keys []string
	// fromBack is set if the second of the two ends was named.
	fromBack bool
	count    int
}

// parseMultiPop reads "numkeys key [key ...] front|back [COUNT count]".
func parseMultiPop(args []string, front, back string) (pop multiPop, err error) {
	n, err := parseAtLeast(args[0], 1, errNumKeys)
	if err != nil {
		return pop, err
	} else if n > len(args)-2 {
		return pop, errSyntax
	}
	end, options := args[1+n], args[2+n:]
	pop = multiPop{keys: args[1 : 1+n], fromBack: isKeyword(end, back), count: 1}
	if !pop.fromBack && !isKeyword(end, front) {
		return pop, errSyntax
	}
	if len(options) >= 2 && isKeyword(options[0], "count") {
		if pop.count, err = parseAtLeast(options[1], 1, "ERR count should be greater than 0"); err != nil {
			return pop, err
		}
		options = options[2:]
	}
	if len(options) > 0 {
		return pop, errSyntax
	}
	return pop, nil
}

// parseCardLimit reads the "[LIMIT limit]" of SINTERCARD and ZINTERCARD. No
// limit gives the largest int.
func parseCardLimit(options []string) (limit int, err error) {
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !isKeyword(options[0], "limit") {
			return 0, errSyntax
		}
		if limit, err = parseAtLeast(options[1], 0, "ERR LIMIT can't be negative"); err != nil {
			return 0, err
		}
	}
	if limit == 0 {
		return math.MaxInt, nil
	}
	return limit, nil
}
