package engine

import (
	"fmt"
	"math"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// Errors that many commands share.
const (
	errSyntax      = reply.Error("ERR syntax error")
	errNotInteger  = reply.Error("ERR value is not an integer or out of range")
	errNotPositive = reply.Error("ERR value is out of range, must be positive")
	errNotFloat    = reply.Error("ERR value is not a valid float")
	errOverflow    = reply.Error("ERR increment or decrement would overflow")
	errNotFinite   = reply.Error("ERR increment would produce NaN or Infinity")
	errNoSuchKey   = reply.Error("ERR no such key")
	errNoAuth      = reply.Error("NOAUTH Authentication required.")
)

func newErrorf(format string, args ...any) error {
	return reply.Error(fmt.Sprintf(format, args...))
}

func newArityError(name string) error {
	return newErrorf("ERR wrong number of arguments for '%s' command", name)
}

// truncateArgument shortens an argument for an error. Like Redis, it stops at a zero
// byte.
func truncateArgument(text string, limit int) string {
	text, _, _ = strings.Cut(text[:min(len(text), limit)], "\x00")
	return text
}

// isKeyword reports whether arg is the lower-case keyword, in any case. Only ASCII
// letters have a case here: the Kelvin sign is no K.
func isKeyword(arg, keyword string) bool {
	return len(arg) == len(keyword) && strings.EqualFold(arg, keyword)
}

// toLowerASCII folds ASCII letters only. It may allocate; hot paths use isKeyword.
func toLowerASCII(arg string) string {
	if folded := strings.ToLower(arg); len(folded) == len(arg) {
		return folded
	}
	return arg
}

func parseInt(arg string) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}

// parseAtLeast parses an integer, and returns invalidErr if it is malformed or less
// than minimum.
func parseAtLeast(arg string, minimum int64, invalidErr reply.Error) (int, error) {
	n, ok := number.ParseInt(arg)
	if !ok || n < minimum {
		return 0, invalidErr
	}
	return int(n), nil
}

func parseFloat(arg string) (float64, error) {
	f, ok := number.ParseFloat(arg)
	if !ok {
		return 0, errNotFloat
	}
	return f, nil
}

// parseInts reads two integers, such as the ends of a range.
func parseInts(first, second string) (a, b int64, err error) {
	if a, err = parseInt(first); err == nil {
		b, err = parseInt(second)
	}
	return a, b, err
}

func addInts(a, b int64) (int64, error) {
	if b > 0 && a > math.MaxInt64-b || b < 0 && a < math.MinInt64-b {
		return 0, errOverflow
	}
	return a + b, nil
}
