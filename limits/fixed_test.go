package limits_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
)

func TestClockRegressionAcrossFixedWindowGrantsNoQuota(t *testing.T) {
	for _, window := range []limits.Window{limits.Window(time.Minute), limits.Day, limits.Week, limits.Month, limits.Year} {
		t.Run(window.String(), func(t *testing.T) {
			forEachStore(t, func(t *testing.T, r *fixture) {
				check := limits.Check{Key: "k", Limit: limits.Limit{Limit: 5, Window: window, Algorithm: limits.FixedWindow}}
				r.clock.Advance(r.mustAllow(withCost(5, check)).ResetAfter)
				length := r.mustAllow(withCost(2, check)).ResetAfter

				r.clock.Advance(-time.Second)
				assert.Equal(t, 3, r.countAllowed(9, check))
				assert.Equal(t, length+time.Second, r.mustAllow(check).RetryAfter)
				r.clock.Advance(time.Second)
				assert.Zero(t, r.countAllowed(9, check))
				r.clock.Advance(length)
				assert.Equal(t, 5, r.countAllowed(9, check))
			})
		})
	}
}

func TestUsageStaysInItsPeriodAfterTimezoneChange(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		for _, c := range []struct {
			name         string
			window       limits.Window
			at, from, to string
			remaining    int64
			wholeAt      string
		}{
			{"the same month", limits.Month, "2028-03-15T12:00:00Z", "UTC", "America/New_York", 1, "2028-04-01T04:00:00Z"},
			{"into the next month", limits.Month, "2028-04-01T03:00:00Z", "America/New_York", "UTC", 4, "2028-05-01T00:00:00Z"},
			{"into the month before", limits.Month, "2028-05-01T03:00:00Z", "UTC", "America/New_York", 1, "2028-06-01T00:00:00Z"},
			{"the same day", limits.Day, "2029-01-10T10:30:00Z", "UTC", "Pacific/Auckland", 1, "2029-01-10T11:00:00Z"},
			{"into the next day", limits.Day, "2029-01-10T11:30:00Z", "UTC", "Pacific/Auckland", 4, "2029-01-11T11:00:00Z"},
		} {
			check := limits.Check{Key: c.name, Limit: limits.Limit{Limit: 5, Window: c.window, Timezone: c.from}}
			r.clock.Set(parseTime(t, c.at))
			r.mustAllow(withCost(3, check))
			check.Limit.Timezone = c.to
			d := r.mustAllow(check)
			assert.Equal(t, c.remaining, d.Remaining, c.name)
			assert.Equal(t, parseTime(t, c.wholeAt), r.clock.Now().Add(d.ResetAfter), c.name)
		}
	})
}

func TestAlternatingTimezonesGrantOneQuotaPerDate(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		for at, zones := range map[string][]string{
			"2028-01-10T12:00:00Z": {"Europe/London", "Pacific/Auckland"},       // The 10th and the 11th.
			"2028-01-10T10:30:00Z": {"Pacific/Pago_Pago", "Pacific/Kiritimati"}, // The 9th and the 11th.
		} {
			r.clock.Set(parseTime(t, at))
			passed := 0
			for _, zone := range slices.Repeat(zones, 3) {
				passed += r.countAllowed(9, limits.Check{Key: at, Limit: limits.Limit{Limit: 5, Window: limits.Day, Timezone: zone}})
			}
			assert.Equal(t, 10, passed, zones)
		}
	})
}

func TestCalendarWindows(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		for i, c := range []struct {
			window     limits.Window
			zone       string
			from, next string
		}{
			{limits.Month, "", "2028-01-01T00:00:00Z", "2028-02-01T00:00:00Z"},
			{limits.Month, "Asia/Tokyo", "2028-02-01T00:00:00+09:00", "2028-03-01T00:00:00+09:00"},
			{limits.Day, "Europe/Berlin", "2028-03-26T00:00:00+01:00", "2028-03-27T00:00:00+02:00"},
			{limits.Day, "Europe/Berlin", "2028-10-29T00:00:00+02:00", "2028-10-30T00:00:00+01:00"},
			{limits.Week, "", "2028-12-27T10:00:00Z", "2029-01-01T00:00:00Z"},
			{limits.Year, "America/New_York", "2029-01-01T00:00:00-05:00", "2030-01-01T00:00:00-05:00"},
		} {
			check := limits.Check{Key: fmt.Sprint(i), Limit: limits.Limit{Limit: 3, Window: c.window, Timezone: c.zone}}
			r.clock.Set(parseTime(t, c.from))
			assert.Equal(t, 3, r.countAllowed(4, check))
			r.clock.Set(parseTime(t, c.next).Add(-time.Second))
			assert.Equal(t, "1", collectHeaders(r.mustAllow(check))["Retry-After"], c)
			r.clock.Advance(time.Second)
			assert.Equal(t, 3, r.countAllowed(4, check))
		}
	})
}

func parseTime(t *testing.T, text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at
}
