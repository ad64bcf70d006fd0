// Package scores defines the exact values that package leaderboard ranks and
// package scorefile reads and writes.
package scores

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/number"
)

// The bounds of a score.
const (
	MaxColumns  = 5
	MaxDecimals = 18
)

// Decimal is an exact number: a signed 64-bit count of units, each a negative
// power of ten. The zero Decimal is 0.
type Decimal struct {
	units    int64
	decimals uint8
}

// NewDecimal returns units × 10^-decimals. decimals must be between 0 and [MaxDecimals].
func NewDecimal(units int64, decimals int) Decimal { return Decimal{units, uint8(decimals)} }

var decimalSyntax = regexp.MustCompile(`^([-+]?)(\d*)\.?(\d*)(?:[eE]([-+]?\d{1,3}))?$`)

// ParseDecimal reads a number such as 120, -0.25 or 1e6. It never rounds.
func ParseDecimal(text string) (Decimal, error) {
	if n, ok := number.ParseInt(text); ok {
		return Decimal{units: n}, nil
	}
	parts := decimalSyntax.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return Decimal{}, apierror.ErrInvalidRequest.Errorf("%.40q is not a number: write it as 120 or 61.25", text)
	}
	sign, integerPart, fraction := parts[1], parts[2], parts[3]
	exponent, _ := strconv.Atoi(parts[4]) // A missing exponent is 0.
	digits := strings.TrimRight(integerPart+fraction, "0")
	if digits == "" {
		return Decimal{}, nil
	}
	decimals := len(digits) - len(integerPart) - exponent
	units, err := strconv.ParseInt(sign+digits+strings.Repeat("0", max(0, -decimals)), 10, 64)
	if err != nil || decimals > MaxDecimals {
		return Decimal{}, apierror.ErrInvalidRequest.Errorf("%.40s has more digits than fit in 64 bits", text)
	}
	return Decimal{units, uint8(max(0, decimals))}, nil
}

// ScaleTo returns the number as a count of units of 10^-decimals. It returns an
// error if that would round or overflow.
func (d Decimal) ScaleTo(decimals int) (int64, error) {
	units := d.units
	for range int(d.decimals) - decimals {
		if units%10 != 0 {
			return 0, fmt.Errorf("%s has more than %d decimals: round it, or define the board with more", d, decimals)
		}
		units /= 10
	}
	for range decimals - int(d.decimals) {
		if units > math.MaxInt64/10 || units < math.MinInt64/10 {
			return 0, fmt.Errorf("%s with %d decimals does not fit in 64 bits", d, decimals)
		}
		units *= 10
	}
	return units, nil
}

// Append appends the number with all of its decimal places.
func (d Decimal) Append(dst []byte) []byte {
	if d.decimals == 0 {
		return strconv.AppendInt(dst, d.units, 10)
	}
	magnitude := uint64(d.units)
	if d.units < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	one := uint64(math.Pow10(int(d.decimals)))
	dst = strconv.AppendUint(dst, magnitude/one, 10)
	point := len(dst)
	dst = strconv.AppendUint(dst, one+magnitude%one, 10) // The leading 1 keeps the zeros.
	dst[point] = '.'
	return dst
}

func (d Decimal) String() string { return string(d.Append(nil)) }

// MarshalJSON writes a JSON number.
func (d Decimal) MarshalJSON() ([]byte, error) { return d.Append(nil), nil }

// UnmarshalJSON reads a number, quoted or unquoted.
func (d *Decimal) UnmarshalJSON(data []byte) (err error) {
	*d, err = ParseDecimal(string(bytes.Trim(data, `"`)))
	return err
}

// Score holds one [Decimal] for each column of a board. The zero Score has no
// columns, and no board accepts it.
type Score struct {
	units    [MaxColumns]int64
	decimals [MaxColumns]uint8
	length   uint8
}

// Points returns a score of one integer.
func Points(n int64) Score { return Score{units: [MaxColumns]int64{n}, length: 1} }

// ParseScore reads a score from the text of each of its columns.
func ParseScore(columns ...string) (Score, error) {
	var s Score
	for _, text := range columns {
		if err := s.parseColumn(text); err != nil {
			return Score{}, err
		}
	}
	return s, nil
}

func (s *Score) parseColumn(text string) error {
	if s.length == MaxColumns {
		return apierror.ErrInvalidRequest.Errorf("a score must have at most %d columns", MaxColumns)
	}
	d, err := ParseDecimal(text)
	s.AppendColumn(d)
	return err
}

// AppendColumn adds a column. It panics if the score already has [MaxColumns].
func (s *Score) AppendColumn(d Decimal) {
	s.units[s.length], s.decimals[s.length] = d.units, d.decimals
	s.length++
}

// Len returns the number of columns.
func (s Score) Len() int { return int(s.length) }

// Column returns one column's number.
func (s Score) Column(i int) Decimal { return Decimal{s.units[i], s.decimals[i]} }

// Append appends the score as JSON: a number, or an array of several.
func (s Score) Append(dst []byte) []byte {
	if s.length == 1 {
		return s.Column(0).Append(dst)
	}
	dst = append(dst, '[')
	for i := range s.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = s.Column(i).Append(dst)
	}
	return append(dst, ']')
}

func (s Score) String() string { return string(s.Append(nil)) }

// MarshalJSON returns the output of [Score.Append].
func (s Score) MarshalJSON() ([]byte, error) { return s.Append(nil), nil }

// UnmarshalJSON reads a number, a numeric string, or an array of either.
func (s *Score) UnmarshalJSON(data []byte) error {
	*s = Score{}
	if n, ok := number.ParseInt(data); ok {
		*s = Points(n)
		return nil
	}
	list, isArray := strings.CutPrefix(string(data), "[")
	if !isArray {
		return s.parseColumn(strings.Trim(list, `"`))
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(list, "]"), ",") {
		text := strings.TrimSpace(item)
		if strings.Count(text, `"`) == 2 { // Else the comma was inside a string.
			text = strings.Trim(text, `"`)
		}
		if err := s.parseColumn(text); err != nil {
			return err
		}
	}
	return nil
}
