package calendar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/calendar"
)

func TestGetPeriod(t *testing.T) {
	for _, c := range []struct {
		unit                calendar.Unit
		zone, at, id, start string
		hours               float64
	}{
		{calendar.Week, "", "2027-01-02T16:00:00Z", "2026-W53", "2026-12-28T00:00:00Z", 168},
		{calendar.Month, "Asia/Tokyo", "2028-01-31T15:00:00Z", "2028-02", "2028-02-01T00:00:00+09:00", 29 * 24},
		{calendar.Year, "utc", "2027-06-01T00:00:00Z", "2027", "2027-01-01T00:00:00Z", 365 * 24},
		{calendar.Hour, "Asia/Kolkata", "2027-01-02T16:10:00Z", "2027-01-02T21", "2027-01-02T21:00:00+05:30", 1},
		{calendar.Day, "Europe/Berlin", "2027-03-28T12:00:00Z", "2027-03-28", "2027-03-28T00:00:00+01:00", 23},
		{calendar.Day, "Europe/Berlin", "2027-10-31T12:00:00Z", "2027-10-31", "2027-10-31T00:00:00+02:00", 25},
		{calendar.Hour, "Europe/Berlin", "2027-10-31T01:30:00Z", "2027-10-31T02", "2027-10-31T02:00:00+02:00", 2},
		{calendar.Day, "America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04", "2018-11-04T01:00:00-02:00", 23},
	} {
		zone, err := calendar.LoadZone(c.zone)
		require.NoError(t, err)
		at, err := time.Parse(time.RFC3339, c.at)
		require.NoError(t, err)
		p := c.unit.GetPeriod(at, zone)
		assert.Equal(t, c.id, p.ID())
		assert.Equal(t, c.start, p.Start.Format(time.RFC3339))
		assert.Equal(t, c.hours, p.End.Sub(p.Start).Hours(), c.id)
	}
}

func TestPeriodsAreContiguous(t *testing.T) {
	// In 2010 and 2011 these skipped a day, moved by half an hour or two, and changed at or just after midnight.
	for _, name := range []string{"Pacific/Apia", "Australia/Lord_Howe", "Antarctica/Troll", "America/Havana", "America/St_Johns"} {
		zone, err := calendar.LoadZone(name)
		require.NoError(t, err)
		for _, unit := range []calendar.Unit{calendar.Hour, calendar.Day, calendar.Week, calendar.Month, calendar.Year} {
			for p := unit.GetPeriod(time.Date(2010, 9, 1, 0, 0, 0, 0, zone), zone); p.Start.Year() < 2012; p = p.Add(1) {
				parsed, ok := calendar.ParseID(p.ID(), zone)
				next, last := p.Add(1), p.End.Add(-1)
				if !ok || parsed != p || next.Start != p.End || next.Add(-1) != p || next.ID() <= p.ID() ||
					unit.GetPeriod(p.Start, zone) != p || unit.GetPeriod(last, zone) != p || !p.Contains(last) || p.Contains(p.End) {
					require.Failf(t, "periods are not contiguous", "%s: %v, then %v", name, p, next)
				}
			}
		}
	}
}

func TestInvalidIDsAndZonesAreRejected(t *testing.T) {
	for _, id := range []string{"", "week", "2027-W53", "2027-W00", "2027-W01x", "2027-02-30", "2027-1", "S3"} {
		_, ok := calendar.ParseID(id, time.UTC)
		assert.False(t, ok, id)
	}
	for _, name := range []string{"Local", "Mars/Olympus", "Europe//Berlin", "./UTC"} {
		_, err := calendar.LoadZone(name)
		assert.ErrorContains(t, err, "not a time zone")
	}
}

func FuzzParseID(f *testing.F) {
	f.Add("2026-w53")
	f.Add("2027-01-02T16")
	f.Fuzz(func(t *testing.T, id string) {
		if p, ok := calendar.ParseID(id, time.UTC); ok {
			assert.Equal(t, strings.ToUpper(id), p.Unit.GetPeriod(p.Start, time.UTC).ID())
		}
	})
}
