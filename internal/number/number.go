// Package number reads and writes numbers exactly as Redis 7.2 does.
package number

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// ParseInt reads a 64-bit integer in its one canonical form: no plus
// sign, spaces or leading zeros. Formatting the result gives s again.
func ParseInt[T string | []byte](s T) (int64, bool) {
	negative := len(s) > 0 && s[0] == '-'
	if negative {
		s = s[1:]
	}
	if len(s) == 0 || len(s) > 19 || s[0] == '0' && (negative || len(s) > 1) {
		return 0, false
	}
	var n uint64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	if negative {
		return -int64(n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}

// ParseFloat reads the whole of s as C's strtod would. It rejects NaN,
// surrounding space, and numbers too large or too small for a float64.
func ParseFloat(s string) (float64, bool) {
	if n, ok := ParseInt(s); ok {
		return float64(n), true
	}
	if strings.Contains(s, "_") {
		return 0, false
	}
	exponentMarks, nonZero := "eE", "123456789"
	if strings.ContainsAny(s, "xX") {
		exponentMarks, nonZero = "pP", "123456789abcdefABCDEF"
		if !strings.ContainsAny(s, exponentMarks) {
			s += "p0" // Go requires the exponent that C leaves optional.
		}
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(f) {
		return 0, false
	}
	if f == 0 {
		if i := strings.IndexAny(s, exponentMarks); i >= 0 {
			s = s[:i]
		}
		return f, !strings.ContainsAny(s, nonZero)
	}
	return f, true
}

// AppendFloat appends the shortest text that reads back as f. Integers
// up to 2^62 are written in full.
func AppendFloat(dst []byte, f float64) []byte {
	switch {
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case math.Abs(f) <= 1<<62 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case math.IsNaN(f):
		return append(dst, "nan"...)
	}

	var buf [32]byte
	scientific := strconv.AppendFloat(buf[:0], f, 'e', -1, 64)
	mark := bytes.IndexByte(scientific, 'e')
	exponent, _ := strconv.Atoi(string(scientific[mark+1:]))
	_, fraction, _ := bytes.Cut(scientific[:mark], []byte("."))
	zeros := exponent - len(fraction) // Negative counts decimal places.
	if -7 < zeros && zeros <= 7 || zeros < 0 && -4 < exponent && exponent < 4 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = append(dst, scientific[:mark+2]...)
	return strconv.AppendInt(dst, int64(max(exponent, -exponent)), 10)
}
