package engine

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// INCRBYFLOAT and HINCRBYFLOAT add in the 80-bit floats of x86, so that
// 0.1 + 0.2 is 0.3. These are their mantissa bits and binary exponent range.
const (
	longDoubleBits   = 64
	longDoubleMaxExp = 16384
	longDoubleMinExp = -16444
	maxLongDoubleLen = 5*1024 - 1
	// decimals is the most that a sum is stored with.
	decimals = 17
)

func parseLongDouble(text string) (*big.Float, bool) {
	if f, ok := parseShortDecimal(text); ok {
		return f, true
	}
	if len(text) > maxLongDoubleLen || strings.Contains(text, "_") {
		return nil, false
	}
	text = strings.Replace(toLowerASCII(text), "infinity", "inf", 1)
	base, exponentMark := 10, "e"
	if strings.HasPrefix(strings.TrimLeft(text, "+-"), "0x") {
		base, exponentMark = 0, "p"
	} else if strings.Contains(text, "p") {
		return nil, false
	}
	// A huge exponent is out of range anyway, and slow to compute.
	if _, exponent, _ := strings.Cut(text, exponentMark); len(strings.TrimLeft(exponent, "+-0")) > 5 {
		return nil, false
	}
	f, _, err := big.ParseFloat(text, base, longDoubleBits, big.ToNearestEven)
	if err != nil {
		return nil, false
	}
	exp := f.MantExp(nil)
	return f, longDoubleMinExp <= exp && exp <= longDoubleMaxExp
}

// parseShortDecimal is the fast path for plain decimal notation.
func parseShortDecimal(text string) (*big.Float, bool) {
	integerPart, fraction, _ := strings.Cut(text, ".")
	digits, err := strconv.ParseUint(integerPart+fraction, 10, 64)
	if err != nil || len(fraction) > decimals {
		return nil, false
	}
	f := new(big.Float).SetUint64(digits)
	if fraction != "" {
		f.Quo(f, new(big.Float).SetFloat64(math.Pow10(len(fraction))))
	}
	return f, true
}

// formatDecimals is f.Text('f', decimals), which is slow, with a fast path for a
// mantissa that the point falls within.
func formatDecimals(f *big.Float) string {
	var scaled big.Float
	exp := f.MantExp(&scaled)
	if exp < 0 || exp >= longDoubleBits || f.Sign() <= 0 {
		return f.Text('f', decimals)
	}
	const one, half = 1e17, 1 << 63
	mantissa, _ := scaled.SetMantExp(&scaled, longDoubleBits).Uint64()
	fraction, rest := bits.Mul64(mantissa<<exp, one)
	if rest > half || rest == half && fraction%2 == 1 {
		fraction++
	}
	text := strconv.AppendUint(make([]byte, 0, 40), mantissa>>(longDoubleBits-exp)+fraction/one, 10)
	point := len(text)
	text = strconv.AppendUint(text, one+fraction%one, 10) // The 1 keeps the leading zeros.
	text[point] = '.'
	return string(text)
}

// addLongDoubles returns the sum as Redis stores it: with no exponent, and no trailing
// zeros.
func addLongDoubles(a, b *big.Float) (string, error) {
	if a.IsInf() || b.IsInf() {
		return "", errNotFinite
	}
	sum := new(big.Float).SetPrec(longDoubleBits).Add(a, b)
	if sum.MantExp(nil) > longDoubleMaxExp {
		return "", errNotFinite
	}
	text := strings.TrimSuffix(strings.TrimRight(formatDecimals(sum), "0"), ".")
	if text == "-0" {
		return "0", nil
	}
	return text, nil
}
