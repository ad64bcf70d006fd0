package leaderboard_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

// startWatch returns a function that waits for a watch's next page.
func (b board) startWatch(q lb.Query) func() (string, error) {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	next, stop := iter.Pull2(b.WatchPage(ctx, b.name, q))
	b.t.Cleanup(func() { cancel(); stop() })
	return func() (string, error) {
		page, err, ok := next()
		require.True(b.t, ok, "the watch ended")
		return fmt.Sprint(page.Period.ID, " ", formatPage(page)), err
	}
}

func TestWatchPageYieldsChanges(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Day}})
		assertNextPage := func(next func() (string, error), expected string) {
			t.Helper()
			actual, err := next()
			require.NoError(t, err)
			assert.Equal(t, expected, actual)
		}
		b.postScores("a=3 b=1")
		short, long, stalled := b.startWatch(lb.Query{Limit: 1}), b.startWatch(lb.Query{}), b.startWatch(lb.Query{})
		assertNextPage(short, "2027-03-10 a=3")
		assertNextPage(long, "2027-03-10 a=3 b=1")
		assertNextPage(stalled, "2027-03-10 a=3 b=1")

		b.postScores("b=2")
		assertNextPage(long, "2027-03-10 a=3 b=2")
		assertNextPage(stalled, "2027-03-10 a=3 b=2")

		remainingFailures := 3
		recorder.onScript("page", func() error {
			if remainingFailures--; remainingFailures > 0 {
				return store.ErrUnavailable
			}
			return nil
		})
		b.postScores("a=4")
		assertNextPage(short, "2027-03-10 a=4")
		assertNextPage(long, "2027-03-10 a=4 b=2")

		s.Clock.Advance(24 * time.Hour)
		assertNextPage(long, "2027-03-11 ")
		require.NoError(t, b.Delete(t.Context(), "b"))
		assert.ErrorIs(t, getError(long()), lb.ErrBoardNotFound)
	})
}
