// Package calendar divides time into the hours, days, ISO weeks, months and
// years of a time zone.
//
// Periods of one unit tile time with no gap or overlap. Each begins when the
// zone's clocks first reach its start, so a day may last 23 or 25 hours, an
// hour that the clocks repeat is one long period, and one they skip is none.
package calendar

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The binary must know every zone, in an empty container too.
)

// Unit is a kind of period.
type Unit string

// The units. Weeks begin on Monday.
const (
	Hour  Unit = "hour"
	Day   Unit = "day"
	Week  Unit = "week"
	Month Unit = "month"
	Year  Unit = "year"
)

// layouts holds the id format of each unit but the week, which package time cannot
// format.
var layouts = map[Unit]string{Hour: "2006-01-02T15", Day: time.DateOnly, Month: "2006-01", Year: "2006"}

// Period is one hour, day, week, month or year: from Start, up to but not
// including End. Both are in the period's zone.
type Period struct {
	Unit       Unit
	Start, End time.Time

	// wall is the nominal local time at Start, stored as UTC so that arithmetic on it is
	// unaffected by offset changes.
	wall time.Time
}

// GetPeriod returns the period that holds t in a zone.
func (u Unit) GetPeriod(t time.Time, zone *time.Location) Period {
	local := t.In(zone)
	year, month, day := local.Date()
	hour := 0
	switch u {
	case Hour:
		hour = local.Hour()
	case Week:
		day -= (int(local.Weekday()) + 6) % 7
	case Month:
		day = 1
	case Year:
		month, day = time.January, 1
	}
	p := u.newPeriod(time.Date(year, month, day, hour, 0, 0, 0, time.UTC), zone)
	for !t.Before(p.End) { // The clocks went back into a period that had ended.
		p = p.Add(1)
	}
	return p
}

// Add returns the period n units later on the calendar, or earlier if n is
// negative. If the clocks skipped that one, it goes on to the next.
func (p Period) Add(n int) Period {
	for {
		p = p.Unit.newPeriod(p.Unit.addUnits(p.wall, n), p.Start.Location())
		if n == 0 || p.Start.Before(p.End) {
			return p
		}
		n = max(-1, min(n, 1))
	}
}

// Contains reports whether t lies in the period.
func (p Period) Contains(t time.Time) bool { return !t.Before(p.Start) && t.Before(p.End) }

// ID names the period: 2027-01-02T16, 2027-01-02, 2026-W53, 2027-01 or 2027.
// The ids of one unit sort by time.
func (p Period) ID() string {
	if p.Unit == Week {
		year, week := p.wall.ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	}
	return p.wall.Format(layouts[p.Unit])
}

// Number counts the calendar's periods of this unit. Like the id, it is the same
// in every zone.
func (p Period) Number() int64 {
	switch p.Unit {
	case Year:
		return int64(p.wall.Year())
	case Month:
		return int64(12*p.wall.Year() + int(p.wall.Month()))
	}
	length := p.Unit.addUnits(p.wall, 1).Unix() - p.wall.Unix()
	return p.wall.Unix() / length
}

// ParseID parses a [Period.ID], in any letter case, and reports whether it is valid.
func ParseID(id string, zone *time.Location) (Period, bool) {
	id = strings.ToUpper(id)
	var year, week int
	if _, err := fmt.Sscanf(id, "%4d-W%2d", &year, &week); err == nil {
		// The fourth of January is always in the first week.
		monday := Week.GetPeriod(time.Date(year, time.January, 4+7*(week-1), 0, 0, 0, 0, time.UTC), time.UTC).wall
		p := Week.newPeriod(monday, zone)
		return p, p.ID() == id
	}
	for unit, layout := range layouts {
		if wall, err := time.Parse(layout, id); err == nil {
			p := unit.newPeriod(wall, zone)
			return p, p.ID() == id
		}
	}
	return Period{}, false
}

func (u Unit) newPeriod(wall time.Time, zone *time.Location) Period {
	return Period{Unit: u, Start: findFirstInstant(wall, zone), End: findFirstInstant(u.addUnits(wall, 1), zone), wall: wall}
}

func (u Unit) addUnits(wall time.Time, n int) time.Time {
	switch u {
	case Hour:
		return wall.AddDate(0, 0, n/24).Add(time.Duration(n%24) * time.Hour)
	case Day:
		return wall.AddDate(0, 0, n)
	case Week:
		return wall.AddDate(0, 0, 7*n)
	case Month:
		return wall.AddDate(0, n, 0)
	default:
		return wall.AddDate(n, 0, 0)
	}
}

// findFirstInstant returns the first instant at which the zone's clocks show wall
// or later. time.Date does not guarantee that for a time skipped or repeated.
func findFirstInstant(wall time.Time, zone *time.Location) time.Time {
	const longestOffset = 16 * time.Hour
	from := wall.Add(-longestOffset).In(zone)
	for {
		_, offset := from.Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if t.Before(from) {
			return from
		}
		if _, same := t.Zone(); same == offset {
			return t
		}
		from, _ = t.ZoneBounds()
	}
}

var zones sync.Map // name → *time.Location

// LoadZone returns the IANA time zone of that name, or UTC for no name. "Local"
// is rejected, since nodes might disagree on it.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	name = strings.Clone(name) // The cache retains it, and it may alias the caller's buffer.
	zone, err := time.LoadLocation(name)
	// Unboundedly many paths refer to one zone file, and each would be cached.
	if err != nil || name == "Local" || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, fmt.Errorf("%.60q is not a time zone: use an IANA name such as Europe/Berlin, in that letter case", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
