package differential_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A knownDifference is an intentional difference. It applies when all of its patterns match:
// the step's calls in lower case, and the two values that differ.
type knownDifference struct {
	reason                  string
	calls, actual, expected string
	// predicate, if not nil, must also return true.
	predicate func(r *round, actual, expected frame) bool
}

// redisDifferences lists where Tollboard departs from Redis 7.2.
var redisDifferences = []knownDifference{
	// By design.
	{reason: "no access times are kept", calls: "object (freq|idletime)", actual: "never evicted"},
	{reason: "no access times are kept", calls: "object freq", expected: "LFU"},
	{reason: "a password is a token, so the user name is ignored", calls: "^auth ", expected: "WRONGPASS"},
	{reason: "there is no client-side caching", calls: "^client (caching|tracking)", expected: `^-"ERR (syntax|CLIENT CACHING|Unknown)`},
	{reason: "there is no client-side caching", actual: "caching is not supported"},
	{reason: "compile errors have different text", actual: "Error compiling", expected: "Error compiling"},
	{reason: "some commands are not implemented", calls: "^command list ; "},
	{reason: "a Lua table keeps no order", calls: `^eval.* lcs .*idx`},

	// The same data in another encoding.
	{reason: "INCRBYFLOAT stores an integral result in the int encoding", calls: "incrbyfloat", actual: `"int"`, expected: `"embstr"`},
	{
		reason: "a list converts after the insertion, and its nodes split at other indexes",
		calls:  "linsert|lset|lmove|rpoplpush|[lrm]pop|lrem|ltrim", actual: `"(listpack|quicklist)"`, expected: `"(listpack|quicklist)"`,
	},
	{
		reason: "Redis converts by the number of arguments, even if they repeat or add nothing",
		actual: `"(listpack|intset)"`, expected: `"(hashtable|skiplist|listpack)"`, predicate: exceedsEntryLimit,
	},

	// The same number in other digits.
	{reason: "only a skiplist keeps the sign of zero, and Redis may convert sooner", calls: `zadd|z\w+store`, actual: `^."0"`, expected: `^."-0"`},
	{reason: "Redis prints some scores with needless digits", calls: `\bb?z`, predicate: func(_ *round, actual, expected frame) bool {
		return actual.kind == expected.kind && len(expected.text) > 15 && isSameNumber(actual.text, expected.text)
	}},

	// A call with two errors reports the other one.
	{reason: "EVALSHA reads the count of keys first", calls: "^evalsha", actual: `^-"ERR (value|Number)`, expected: "NOSCRIPT"},
	{reason: "BITPOS reads the end before the unit", calls: "bitpos", actual: "not an integer", expected: "syntax error"},
	{reason: "CONFIG SET stops at the first bad pair", actual: "CONFIG SET failed", expected: "duplicate parameter|Unknown option"},

	// Side effects of Redis's C implementation.
	{reason: "Redis truncates an index to 32 bits and overwrites another element", calls: "lset .* (-?922337|4294967296)"},
	{reason: "Redis accepts a cursor with a sign", calls: `scan (\S* )?[-+]\d`, actual: "invalid cursor"},
	{reason: "COMMAND GETKEYS accepts a count with a leading zero", calls: `^command getkeys.* 0\d`, actual: "Invalid arguments"},
	{reason: "Redis reads a timeout as a long double", calls: "1e-?400", actual: "timeout is not a float"},
	{reason: "Redis reads a name only up to a zero byte", calls: `^(client|hello) .*\x00`, actual: "special characters"},
}

func exceedsEntryLimit(r *round, _, _ frame) bool {
	return slices.ContainsFunc(r.calls, func(call []string) bool {
		perMember := map[string]int{"sadd": 1, "hset": 2, "hmset": 2, "zadd": 2}[strings.ToLower(call[0])]
		return perMember > 0 && (len(call)-2)/perMember > r.limits.entries
	})
}

// valkeyDifferences lists where Valkey differs from Redis 7.2, which Tollboard follows.
var valkeyDifferences = []knownDifference{
	{reason: "it embeds strings by the length of key and value together", actual: `"(raw|embstr|int)"`, expected: `"embstr"`},
	{reason: "it embeds strings by the length of key and value together", calls: "longlong", actual: `"embstr"`, expected: `"raw"`},
	{reason: "ZADD XX converts for a long member that it does not add", calls: "zadd .*xx", actual: `"listpack"`, expected: `"skiplist"`},
	{reason: "it lists Lua as a module", calls: "^hello", actual: `^\*\[\]$`},
	{reason: "NOSCRIPT is shorter", actual: "NOSCRIPT", expected: "NOSCRIPT"},
	{reason: "READONLY is allowed outside a cluster", calls: "^readonly", actual: "cluster support disabled"},
	{reason: "errors name neither Redis nor the script", actual: "Redis command|redis lib|script: ", predicate: isEqualIgnoringNames},
	{reason: "WATCH inside MULTI aborts the transaction", expected: "not allowed inside a transaction"},
	{reason: "scores are decimal, with no space before", calls: `0x1|  1`, expected: "not a (valid )?float"},
	{reason: "a negative offset counts from the end of a skiplist's range", calls: `z\w*range.* limit -`},
	{reason: "BITCOUNT may leave out the end", calls: "bitcount", actual: "syntax error"},
	{reason: "BITCOUNT reads the unit before the end", calls: "bitcount", actual: "not an integer", expected: "syntax error"},
	{reason: "a cursor may start with a space", calls: `scan (\S* )? \d`, actual: "invalid cursor"},
	{reason: "arguments are checked before the key", calls: "bitcount|bitpos|getex", actual: `^([:n_]|-"WRONGTYPE)`, expected: `^-"ERR`},
	{reason: "LREM rejects the lowest integer", calls: "lrem .*" + minInt, expected: "out of range"},
	{reason: "SCAN rejects an unknown type", expected: "unknown type name"},
	{reason: "an empty cursor is rejected", calls: `scan (\S* )? `, expected: "invalid cursor"},
	{reason: "CLIENT has more filters, and checks them otherwise", calls: "^client (list|kill|unblock)", predicate: func(r *round, _, expected frame) bool {
		return r.mutated || strings.Contains(expected.text, "greater than 0")
	}},
}

var serverAndScriptNames = regexp.MustCompile(`Redis |redis lib |Valkey |[0-9a-f]{40}, `)

func isEqualIgnoringNames(_ *round, actual, expected frame) bool {
	return serverAndScriptNames.ReplaceAllString(actual.text, "") == serverAndScriptNames.ReplaceAllString(expected.text, "")
}

func isSameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && x == y
}

var compiledPatterns = map[string]*regexp.Regexp{}

func matchesPattern(pattern, text string) bool {
	if compiledPatterns[pattern] == nil {
		compiledPatterns[pattern] = regexp.MustCompile("(?s)" + pattern)
	}
	return compiledPatterns[pattern].MatchString(text)
}

func (r *round) isKnownDifference(args []string, actual, expected frame) bool {
	var calls strings.Builder
	for _, call := range append(slices.Clip(r.calls), args) {
		calls.WriteString(strings.ToLower(strings.Join(call, " ")) + " ; ")
	}
	applies := func(d knownDifference) bool {
		return matchesPattern(d.calls, calls.String()) && matchesPattern(d.actual, actual.String()) && matchesPattern(d.expected, expected.String()) &&
			(d.predicate == nil || d.predicate(r, actual, expected))
	}
	return slices.ContainsFunc(redisDifferences, applies) || !r.isRedis72 && slices.ContainsFunc(valkeyDifferences, applies)
}
