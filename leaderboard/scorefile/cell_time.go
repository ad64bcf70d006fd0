package scorefile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/number"
)

var (
	// A date, then an optional time of day and zone.
	dateTimePattern = regexp.MustCompile(`^(.*?),?(?:[ T](\d{1,2}:\d\d.*?) ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$`)
	// A date is rejected if two layouts parse it to different values.
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06",
		"2/1/2006", "1/2/2006", "2/1/06", "1/2/06", "2-1-2006", "1-2-2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006",
	}
	clockLayouts = []string{"", "15:04:05", "15:04", "3:04:05 PM", "3:04 PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", "MST"}
)

// parseTime parses an achieved_at cell, and returns the zero time for an empty one. zone
// applies to a time without an offset.
func parseTime(cell string, zone *time.Location) (time.Time, error) {
	if cell = strings.TrimSpace(cell); cell == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, cell)
	switch n, isInteger := number.ParseInt(cell); {
	case isInteger && (len(cell) == 9 || len(cell) == 10):
		t, err = time.Unix(n, 0), nil
	case isInteger && len(cell) == 13:
		t, err = time.UnixMilli(n), nil
	case err != nil:
		t, err = parseFormattedTime(cell, zone)
	}
	if err == nil && (t.Unix() < 0 || t.Year() >= 2200) {
		err = errors.New("is not between 1970 and 2199")
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("achieved_at: %.40q %w", cell, err)
	}
	return t.UTC().Truncate(time.Microsecond), nil
}

func parseFormattedTime(cell string, zone *time.Location) (t time.Time, err error) {
	parts := dateTimePattern.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(cell), " ")))
	rest := " " + findMatchingLayout(clockLayouts, parts[2]) + " " + findMatchingLayout(zoneLayouts, parts[3])
	text := strings.Join(parts[1:], " ")
	for _, layout := range dateLayouts {
		parsed, err := time.ParseInLocation(layout+rest, text, zone)
		if err == nil && !t.IsZero() && !parsed.Equal(t) {
			return t, errors.New("has an ambiguous day and month order: write it as 2027-01-31 16:00:00")
		}
		if err == nil {
			t = parsed
		}
	}
	if t.IsZero() {
		return t, errors.New("is not a time: write it as 2027-01-31 16:00:00")
	}
	return t, nil
}

// findMatchingLayout returns the first layout that parses text, or layouts[0] if none
// does.
func findMatchingLayout(layouts []string, text string) string {
	for _, layout := range layouts {
		if _, err := time.Parse(layout, text); err == nil {
			return layout
		}
	}
	return layouts[0]
}
