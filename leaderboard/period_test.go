package leaderboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestDayPeriodClosesAtLocalMidnight(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Day}, Timezone: "Asia/Tokyo"})
		midnight := time.Date(2027, time.March, 10, 15, 0, 0, 0, time.UTC)
		n.store.Clock.Set(midnight.Add(-time.Millisecond))
		assert.Equal(t, "2027-03-10", b.mustPost(lb.Post{Player: "a", Score: lb.Points(1), Period: "2027-03-10"})[0].Period)
		requireError(t, getError(b.tryPost(lb.Post{Player: "b", Score: lb.Points(1), Period: "2027-03-11"})), lb.ErrPeriodClosed, "not open")

		n.store.Clock.Set(midnight)
		for _, id := range []string{"", "first-try"} {
			requireError(t, getError(b.tryPost(lb.Post{Player: "b", Score: lb.Points(1), Period: "2027-03-10", RequestID: id})), lb.ErrPeriodClosed, "not open")
		}
		assert.Equal(t, "2027-03-11", b.postScores("c=2").Period)
		assert.Equal(t, "c=2", b.formatPeriod("DAY"))

		yesterday := b.getPage(lb.Query{Period: "day-1"})
		assert.Equal(t, "a=1", formatPage(yesterday))
		assert.True(t, yesterday.Period.Closed)
		assert.Equal(t, "2027-03-11T00:00:00+09:00", yesterday.Period.End.Format(time.RFC3339))
	})
}

func TestPeriodNamesResolveToIDs(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Week, lb.All, lb.Hour, lb.Month, lb.Year, lb.Season}})
		n.store.Clock.Set(time.Date(2024, time.December, 31, 0, 0, 0, 0, time.UTC))
		assert.Equal(t, "2025-W01", b.postScores("a=1").Period)
		n.store.Clock.Set(time.Date(2027, time.January, 2, 16, 0, 0, 0, time.UTC))
		assert.Equal(t, "2026-W53", b.postScores("a=1").Period)

		for name, id := range map[string]string{
			"week-1": "2026-W52", "2025-w01": "2025-W01", "ALL": "all", "hour-17": "2027-01-01T23",
			"month-1": "2026-12", "2024": "2024", "season": "S1", "s1": "S1", "week-0": "2026-W53",
		} {
			assert.Equal(t, id, b.getPage(lb.Query{Period: name}).Period.ID)
		}
		for name, kind := range map[string]error{
			"day": lb.ErrInvalidRequest, "weekly": lb.ErrInvalidRequest, "week--1": lb.ErrInvalidRequest, "2027-W54": lb.ErrInvalidRequest, "-": lb.ErrInvalidRequest,
			"2027-W01": lb.ErrPeriodNotFound, "S2": lb.ErrPeriodNotFound, "season-1": lb.ErrPeriodNotFound, "all-1": lb.ErrPeriodNotFound, "year-2026": lb.ErrPeriodNotFound,
		} {
			assert.ErrorIs(t, getError(b.Page(t.Context(), "b", lb.Query{Period: name})), kind, name)
		}
	})
}

func (b board) formatPeriods() (all []string) {
	for after, more := "", true; more; {
		var list []lb.PeriodSummary
		var err error
		list, more, err = b.ListPeriods(b.t.Context(), b.name, after, 2)
		require.NoError(b.t, err)
		for _, p := range list {
			after, all = p.ID, append(all, fmt.Sprint(p.ID, ":", p.Total))
		}
	}
	return all
}

func TestStartSeasonClosesCurrentSeason(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Season, lb.All}})
		other := board{newNode(t, n.store), "b"}
		other.postScores("a=1")
		n.store.Clock.Advance(time.Hour)
		started, err := b.StartSeason(t.Context(), "b", "s1")
		require.NoError(t, err)
		assert.Equal(t, lb.Period{ID: "S2", Kind: lb.Season, Start: n.store.Clock.Now()}, started)
		requireError(t, getError(b.StartSeason(t.Context(), "b", "S1")), lb.ErrSeasonMismatch, "current season is S2")

		assert.Equal(t, "S2", other.postScores("b=2").Period, "another node detects the new season immediately")
		assert.Equal(t, started.Start, other.getPage(lb.Query{Period: "S1"}).Period.End)
		for range 8 {
			require.NoError(t, getError(b.StartSeason(t.Context(), "b", "")))
		}
		assert.Equal(t, []string{"S10:0", "S2:1", "S1:1", "all:2"}, other.formatPeriods())

		n.defineBoard("plain", lb.Definition{})
		requireError(t, getError(b.StartSeason(t.Context(), "plain", "")), lb.ErrSeasonsDisabled, "no seasons")
	})
}

func TestRetentionDeletesExpiredPeriods(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		kinds := []lb.Kind{lb.Day, lb.Season}
		b, unbounded := n.defineBoard("b", lb.Definition{Periods: kinds, KeepPeriods: 2}), n.defineBoard("unbounded", lb.Definition{Periods: kinds})
		for day := range 4 {
			b.postScores(fmt.Sprintf("p%d=1", day))
			unbounded.postScores("keeper=1")
			require.NoError(t, getError(b.StartSeason(t.Context(), "b", "")))
			require.NoError(t, n.RunDueJobs(t.Context()))
			s.Clock.Advance(24 * time.Hour)
		}
		requireError(t, getError(b.Page(t.Context(), "b", lb.Query{Period: "day-3"})), lb.ErrPeriodNotFound, "keep_periods is 2")
		assert.Equal(t, []string{"2027-03-14:0", "2027-03-13:1", "2027-03-12:1", "S5:0", "S4:1", "S3:1"}, b.formatPeriods())

		require.NoError(t, n.RunDueJobs(t.Context()))
		stored := fmt.Sprint(recorder.dumpKeys(t))
		assert.NotRegexp(t, `"p[01]"`, stored)
		const lastDay = `2027-03-13:players:["p3"`
		assert.Contains(t, stored, lastDay)

		s.Clock.Advance(1000 * 24 * time.Hour)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.NotContains(t, fmt.Sprint(recorder.dumpKeys(t)), lastDay, "the retention job reschedules itself")
		assert.Equal(t, "keeper=1", unbounded.formatPeriod("2027-03-10"))
	})
}

func TestRetentionJobRespectsConcurrentlyIncreasedKeepPeriods(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Day}, KeepPeriods: 1}).postScores("old=1")
		s.Clock.Advance(72 * time.Hour)
		other := board{newNode(t, s), "b"}
		recorder.onScript("drop_periods", func() error {
			other.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Day}, KeepPeriods: 9})
			return getError(other.importFile("day-3", "player,score\nimported,2"))
		})
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Equal(t, "imported=2", other.formatPeriod("day-3"))
	})
}

func TestDeleteOpenPeriodKeepsConcurrentlyClosedPeriod(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Season}})
		b.postScores("champion=1")
		recorder.onScript("drop_periods", func() error {
			recorder.before.Store(nil)
			return getError(n.StartSeason(t.Context(), "b", ""))
		})
		require.NoError(t, n.DeletePeriod(t.Context(), "b", "season"))
		assert.Equal(t, "champion=1", b.formatPeriod("S1"))
	})
}
