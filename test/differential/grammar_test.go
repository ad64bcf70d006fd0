package differential_test

import (
	"crypto/sha1"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A generator generates arguments from a syntax similar to that of Redis's manual:
//
//	WORD      itself
//	word      a value from argumentGenerators["word"]
//	(a|b c)   a, or b c
//	[a|b]     a, b or nothing
//	{a b}     a b, once or more
//	<a>       a count, then a that many times
//	a...      a, as many times as the last count
type generator struct {
	*rand.Rand
	count int
}

const openers, closers = "([{<", ")]}>"

var tokenSeparator = strings.NewReplacer("(", " ( ", ")", " ) ", "[", " [ ", "]", " ] ", "{", " { ", "}", " } ", "<", " < ", ">", " > ", "|", " | ")

func (g *generator) generateArguments(syntax string) []string {
	return g.expandTokens(strings.Fields(tokenSeparator.Replace(syntax)))
}

func (g *generator) expandTokens(tokens []string) (args []string) {
	for len(tokens) > 0 {
		token, times := tokens[0], 1
		tokens = tokens[1:]
		if !strings.ContainsAny(token, openers) {
			name, counted := strings.CutSuffix(token, "...")
			if counted {
				times = g.count
			}
			for range times {
				args = append(args, g.generateArgument(name))
			}
			continue
		}

		var choices [][]string
		choices, tokens = cutGroup(tokens)
		switch token {
		case "[":
			times = g.IntN(2)
		case "{":
			times = pickRandom(g, 1, 1, 1, 2, 2, 3, 5, 12)
		case "<":
			times = 1 + g.IntN(3)
			g.count, args = times, append(args, strconv.Itoa(times))
		}
		for range times {
			args = append(args, g.expandTokens(pickRandom(g, choices...))...)
		}
	}
	return args
}

// cutGroup splits tokens at the bracket that closes the group they are in.
func cutGroup(tokens []string) (choices [][]string, rest []string) {
	depth, start := 0, 0
	for i, token := range tokens {
		switch {
		case strings.ContainsAny(token, openers):
			depth++
		case strings.ContainsAny(token, closers) && depth > 0:
			depth--
		case strings.ContainsAny(token, closers):
			return append(choices, tokens[start:i]), tokens[i+1:]
		case token == "|" && depth == 0:
			choices, start = append(choices, tokens[start:i]), i+1
		}
	}
	panic("unclosed group: " + strings.Join(tokens, " "))
}

func (g *generator) generateArgument(name string) string {
	if unicode.IsLower(rune(name[0])) {
		return argumentGenerators[name](g)
	}
	if g.IntN(4) == 0 {
		return strings.ToLower(name)
	}
	return name
}

// mutateArguments introduces one typical input error into args.
func (g *generator) mutateArguments(args []string) []string {
	if len(args) == 0 {
		return []string{g.generateArgument("invalid")}
	}
	i, j := g.IntN(len(args)), g.IntN(len(args))
	switch g.IntN(8) {
	case 0:
		return args[:i]
	case 1:
		return slices.Delete(args, i, i+1)
	case 2:
		return append(args, args[i:]...)
	case 3:
		return slices.Insert(args, i+1, g.generateArgument("invalid"))
	case 4:
		args[i], args[j] = args[j], args[i]
	default:
		args[i] = g.generateArgument("invalid")
	}
	return args
}

func pickRandom[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

// An argumentGenerator generates one argument.
type argumentGenerator func(*generator) string

func chooseFrom(words ...string) argumentGenerator {
	return func(g *generator) string { return pickRandom(g, words...) }
}

func chooseInRange(low, high int) argumentGenerator {
	return func(g *generator) string { return strconv.Itoa(low + g.IntN(high-low+1)) }
}

func addPrefix(prefix, rest argumentGenerator) argumentGenerator {
	return func(g *generator) string { return prefix(g) + rest(g) }
}

// chooseWeighted uses rare with probability 1/n, and otherwise usual.
func chooseWeighted(usual argumentGenerator, n int, rare argumentGenerator) argumentGenerator {
	return func(g *generator) string {
		if g.IntN(n) == 0 {
			return rare(g)
		}
		return usual(g)
	}
}

// chooseKey generates a key that usually holds the type that prefix names.
func chooseKey(prefix string) argumentGenerator {
	return chooseWeighted(addPrefix(chooseFrom(prefix), chooseInRange(0, 3)), 25, anyKey)
}

const (
	maxInt = "9223372036854775807"
	minInt = "-9223372036854775808"
)

var (
	anyKey = addPrefix(chooseFrom("str", "list", "hash", "set", "zset", "lex"), chooseInRange(0, 3))

	shortText = chooseWeighted(addPrefix(chooseFrom("a", "b", "ab"), chooseInRange(0, 5)), 20, chooseFrom("", " ", "a", "\x00", "\xff\xfe", "a\r\nb", "é"))
	longText  = chooseFrom(strings.Repeat("e", 44), strings.Repeat("r", 45), strings.Repeat("p", 64), strings.Repeat("q", 65), strings.Repeat("long", 600))
	integer   = chooseWeighted(chooseInRange(-3, 12), 8, chooseFrom("127", "128", "-4097", "32767", "32768", "2147483648", "-2147483649", maxInt, minInt))
	value     = chooseWeighted(chooseWeighted(shortText, 3, integer), 25, chooseWeighted(longText, 2, chooseFrom("1.5", "007", "+1", "-0", "1e3", " 1", "9223372036854775808")))

	fraction = func(g *generator) string { return strconv.FormatFloat(float64(g.IntN(81)-40)/8, 'f', -1, 64) }
	score    = chooseWeighted(chooseWeighted(chooseInRange(-3, 8), 3, fraction), 10,
		chooseFrom("inf", "-inf", "+Infinity", "-0", "0.1", "1e3", "1e21", "1.5e-7", "1e308", "0x10", ".5", "5.", "9007199254740993", "1800000000000"))
)

var scripts = []string{
	"return redis.call(unpack(ARGV))",
	"return {redis.pcall(unpack(ARGV))}",
	"redis.setresp(3) return redis.pcall(unpack(ARGV))",
}

var argumentGenerators = map[string]argumentGenerator{
	"key": anyKey, "string": chooseKey("str"), "list": chooseKey("list"), "hash": chooseKey("hash"), "set": chooseKey("set"), "zset": chooseKey("zset"),
	"zsource": chooseWeighted(chooseKey("zset"), 4, chooseKey("set")),
	// Ranges of members have a meaning only where all scores are equal.
	"lexset": addPrefix(chooseFrom("lex"), chooseInRange(0, 3)),

	"value":       value,
	"name":        shortText,
	"integer":     integer,
	"index":       chooseWeighted(chooseInRange(-6, 8), 10, chooseFrom("0", "-1", "100", "-100", maxInt, minInt)),
	"count":       chooseWeighted(chooseInRange(0, 5), 10, chooseFrom("-1", "100")),
	"samplecount": chooseInRange(-8, 20),
	"offset":      chooseWeighted(chooseInRange(0, 70), 20, chooseFrom("-1", "3000", "4294967296")),
	"bit":         chooseInRange(0, 1),
	"db":          chooseWeighted(chooseInRange(0, 1), 8, chooseFrom("15", "16", "-1")),
	"pattern":     chooseFrom("*", "a*", "*1", "?[0-2]", "[^a]*", "s*", "l??t[12]", `\a1`, "", "["),
	"type":        chooseFrom("string", "list", "hash", "set", "zset", "ZSET", "stream"),
	"float":       chooseWeighted(fraction, 8, chooseFrom("0.1", "1e3", "-0", "inf", "3.0e-5", "1e17")),
	"score":       score,
	"bound":       chooseWeighted(addPrefix(chooseFrom("", "", "("), score), 4, chooseFrom("-inf", "+inf")),
	"lexbound":    chooseWeighted(addPrefix(chooseFrom("[", "("), value), 3, chooseFrom("-", "+")),

	"setting": chooseFrom("zset-max-listpack-entries", "zset-max-ziplist-value", "hash-max-ziplist-entries", "set-max-intset-entries",
		"list-max-ziplist-size", "set-max-listpack-value", "no-such-setting"),
	"script": chooseFrom(scripts...),
	"sha":    func(g *generator) string { return fmt.Sprintf("%x", sha1.Sum([]byte(pickRandom(g, scripts...)))) },

	"lifetime": chooseWeighted(chooseInRange(1_000_000, 9_000_000), 6, chooseFrom("0", "-1", maxInt, minInt, "9223372036854775")),
	"date":     chooseWeighted(chooseInRange(5_000_000_000_000, 5_000_000_000_003), 4, chooseFrom("0", "-1", "1000", "5000000000", maxInt)),

	// The only large negative count is one that is rejected: Redis would try to generate the reply.
	"invalid": chooseFrom("", " ", "x", "0", "1", "2", "-1", "-0", "+1", "01", "1 ", " 1", "1.5", "1e2", "1e400", "1e-400", "0x1", "1_0", "nan", "inf", "-inf",
		"(", "(1", "[", "[a", "-", "+", "-a", "4294967296", maxInt, minInt, "9223372036854775808", "18446744073709551616",
		"NX", "XX", "GT", "COUNT", "LIMIT", "MATCH", "WITHSCORES", "REV", "LEFT", "MIN", "str0", "list0", "hash0", "set0", "zset0"),
}
