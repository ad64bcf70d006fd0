// Package duration parses and formats durations in requests and config files: 500ms,
// 10s, 1h30m, 7d, "2 hours", or a number of seconds.
package duration

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours, whatever the calendar says.
const Day = 24 * time.Hour

// Duration is a time.Duration that JSON, YAML and flags read with [Parse].
type Duration time.Duration

// Parse reads a duration, which is never negative.
func Parse(text string) (Duration, error) {
	rest := strings.TrimSpace(text)
	var total float64
	for first := true; first || rest != ""; first = false {
		var digits, unitName string
		digits, rest = cutPrefixFunc(rest, func(c byte) bool { return c == '.' || '0' <= c && c <= '9' })
		unitName, rest = cutPrefixFunc(rest, func(c byte) bool { return c >= 'A' })
		if unitName == "M" {
			return 0, fmt.Errorf("%.40q could be minutes or months: write m for minutes, or d for days", text)
		}
		if first && unitName == "" && rest == "" {
			unitName = "s"
		}
		count, err := strconv.ParseFloat(digits, 64)
		unit := parseUnit(strings.ToLower(unitName))
		if err != nil || unit == 0 {
			return 0, fmt.Errorf("%.40q is not a duration such as 500ms, 10s, 1m, 2h, 7d or a number of seconds", text)
		}
		total += math.Round(count * float64(unit))
	}
	if total >= math.MaxInt64 {
		return 0, fmt.Errorf("%.40q is longer than 290 years", text)
	}
	return Duration(total), nil
}

// cutPrefixFunc splits off the leading bytes that match, and drops the spaces after
// them.
func cutPrefixFunc(s string, matches func(byte) bool) (run, rest string) {
	n := 0
	for n < len(s) && matches(s[n]) {
		n++
	}
	return s[:n], strings.TrimLeft(s[n:], " ")
}

func parseUnit(unitName string) time.Duration {
	switch unitName {
	case "ns":
		return time.Nanosecond
	case "us", "µs":
		return time.Microsecond
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "week", "weeks":
		return 7 * Day
	}
	return 0
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String writes d in the largest unit that divides it, such as 90s or 7d.
func (d Duration) String() string {
	for _, name := range [...]string{"d", "h", "m", "s", "ms"} {
		if unit := parseUnit(name); d != 0 && d.Std()%unit == 0 {
			return strconv.FormatInt(int64(d.Std()/unit), 10) + name
		}
	}
	return d.Std().String()
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}

// UnmarshalJSON reads a string, or a number of seconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return d.UnmarshalText(bytes.Trim(data, `"`))
}
