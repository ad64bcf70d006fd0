package vm

import (
	"errors"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/internal/number"
)

// Whitespace holds the bytes that C's isspace accepts.
const Whitespace = " \t\n\v\f\r"

// ParseNumber reads s as Lua does: all that C's strtod accepts, with space
// around it.
func ParseNumber(s string) (float64, bool) {
	if n, ok := number.ParseInt(s); ok {
		return float64(n), true
	}
	s = strings.Trim(s, Whitespace)
	if strings.Contains(s, "_") {
		return 0, false
	}
	if strings.ContainsAny(s, "xX") && !strings.ContainsAny(s, "pP") {
		s += "p0" // Go requires the exponent that is optional in C.
	}
	if strings.EqualFold(s, "-nan") {
		return math.Copysign(math.NaN(), -1), true
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// AppendNumber appends f as C's "%.14g" writes it.
func AppendNumber(dst []byte, f float64) []byte {
	if n := int64(f); float64(n) == f && n != 0 && -1e14 < n && n < 1e14 {
		return strconv.AppendInt(dst, n, 10)
	}
	if name := FormatNonFinite(f); name != "" {
		return append(dst, name...)
	}
	return strconv.AppendFloat(dst, f, 'g', 14, 64)
}

// FormatNonFinite returns C's name for an infinity or a NaN, and otherwise "".
func FormatNonFinite(f float64) string {
	var name string
	switch {
	case math.IsInf(f, 0):
		name = "-inf"
	case math.IsNaN(f):
		name = "-nan"
	default:
		return ""
	}
	if math.Signbit(f) {
		return name
	}
	return name[1:]
}

// Truncate converts f as a C cast does on amd64, on every platform: a value out of range
// becomes math.MinInt64.
func Truncate(f float64) int64 {
	if -(1<<63) <= f && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// TruncateUnsigned is [Truncate] for a cast to an unsigned integer.
func TruncateUnsigned(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Truncate(f-(1<<63))) ^ 1<<63
	}
	return uint64(Truncate(f))
}

// AsNumber returns the value of a number or of a numeric string.
func AsNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return ParseNumber(string(v))
	}
	return 0, false
}

// AsString returns the text of a string or a number.
func AsString(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		var buf [32]byte
		return string(AppendNumber(buf[:0], float64(v))), true
	}
	return "", false
}
