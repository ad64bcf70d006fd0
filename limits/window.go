package limits

import (
	"bytes"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/internal/duration"
)

// Window is a length of time, as in Window(time.Minute), or a calendar period.
type Window time.Duration

// The calendar periods, which only [FixedWindow] counts. Weeks begin on Monday.
const (
	Day Window = -1 - iota
	Week
	Month
	Year
)

var calendarUnits = map[Window]calendar.Unit{Day: calendar.Day, Week: calendar.Week, Month: calendar.Month, Year: calendar.Year}

// String returns a duration such as 10s, or day, week, month or year.
func (w Window) String() string {
	if unit, ok := calendarUnits[w]; ok {
		return string(unit)
	}
	return duration.Duration(w).String()
}

// MarshalText implements [encoding.TextMarshaler].
func (w Window) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText reads what String writes, or a number of seconds.
func (w *Window) UnmarshalText(text []byte) error {
	input := string(text)
	if input >= "A" {
		for period, unit := range calendarUnits {
			if strings.EqualFold(input, string(unit)) {
				*w = period
				return nil
			}
		}
		input = "1 " + input // "minute" is one minute.
	}
	length, err := duration.Parse(input)
	if err != nil {
		return ErrInvalidRequest.Errorf("%.40q is not a window: expected 500ms, 10s, 1m, 2h, 7d, a number of seconds, or day, week, month or year", text)
	}
	*w = Window(length)
	return nil
}

// UnmarshalJSON reads a string, or a number of seconds.
func (w *Window) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return w.UnmarshalText(bytes.Trim(data, `"`))
}

func (w Window) toMillis() int64 { return time.Duration(w).Milliseconds() }
