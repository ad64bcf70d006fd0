package leaderboard_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

func listReplyKeys(t *testing.T, r *recorder) (keys []string) {
	for key := range r.dumpKeys(t) {
		if strings.Contains(key, ":replies:") {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestErasureInterruptedAtAnyCallResumesAtStart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.All, lb.Day}})
		b.postScores("other=1")
		for callLimit := int64(1); ; callLimit++ { // The first call stores the job.
			require.NoError(t, n.UnbanPlayer(t.Context(), "secret"))
			b.mustPost(lb.Post{Player: "secret", Score: lb.Points(3), RequestID: fmt.Sprint(callLimit)})
			require.NoError(t, n.SetProfile(t.Context(), "secret", `{}`))
			var callCount atomic.Int64
			recorder.before.Store(new(func(call store.Call) error {
				if !strings.HasPrefix(call.Script.Name, "catalog") && callCount.Add(1) > callLimit {
					return store.ErrUnavailable
				}
				return nil
			}))
			err := n.ErasePlayer(t.Context(), "secret")
			if recorder.before.Store(nil); err == nil {
				require.Greater(t, callLimit, int64(5))
				return
			}

			snapshotCount := 0
			restarted, err := lb.Open(t.Context(), recorder, lb.Options{Erased: func() {
				snapshotCount++
				assert.NotContains(t, fmt.Sprint(recorder.dumpKeys(t)), "secret")
			}})
			require.NoError(t, err)
			require.NoError(t, restarted.RunDueJobs(t.Context()))
			restarted.Close()
			require.Equal(t, 1, snapshotCount)
			require.Empty(t, listReplyKeys(t, recorder))
			require.Equal(t, "other=1", b.formatPeriod("day"))
		}
	})
}

func TestRunningNodeCompletesAnErasureAfterItsTimeout(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{})
		b.postScores("secret=1")
		require.NoError(t, n.RunDueJobs(t.Context()))
		recorder.onScript("remove", func() error { return store.ErrUnavailable })
		require.Error(t, n.ErasePlayer(t.Context(), "secret"))
		recorder.before.Store(nil)
		s.Clock.Advance(time.Minute)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.NotContains(t, fmt.Sprint(recorder.dumpKeys(t)), "secret")

		b.postScores("secret=2")
		s.Clock.Advance(time.Hour)
		require.NoError(t, newNode(t, s).RunDueJobs(t.Context()))
		assert.Equal(t, "secret=2", b.formatPeriod(""), "a completed erasure must not run again")
	})
}

func TestReplayReturnsNothingOfAnErasedPlayer(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Operator: lb.Add})
		posts := []lb.Post{{Player: "amy", Score: lb.Points(7), RequestID: "match/0"}, {Player: "bob", Score: lb.Points(5), RequestID: "match/1"}}
		first, err := n.PostBatch(t.Context(), "b", posts)
		require.NoError(t, err)
		require.NoError(t, n.ErasePlayer(t.Context(), "amy"))

		replayed, err := n.PostBatch(t.Context(), "b", posts)
		require.NoError(t, err)
		requireError(t, replayed[0].Err, lb.ErrRequestIDReused, "erased")
		assert.Empty(t, replayed[0].Outcomes)
		assert.Equal(t, first[1], replayed[1])
		assert.Equal(t, "bob=5", b.formatPeriod(""))

		b.mustPost(lb.Post{Player: "amy", Score: lb.Points(7), RequestID: "rematch"})
		requireError(t, getError(b.tryPost(posts[0])), lb.ErrRequestIDReused, "erased")
	})
}

func TestErasureRemovesRepliesOfADeletedBoard(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		n.defineBoard("b", lb.Definition{}).mustPost(lb.Post{Player: "amy", Score: lb.Points(1), RequestID: "r"})
		require.NoError(t, n.Delete(t.Context(), "b"))
		s.Clock.Advance(time.Hour)
		require.NoError(t, n.RunDueJobs(t.Context()))
		require.Len(t, listReplyKeys(t, recorder), 1)
		require.NoError(t, n.ErasePlayer(t.Context(), "amy"))
		assert.Empty(t, listReplyKeys(t, recorder))

		s.Clock.Advance(25 * time.Hour)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Empty(t, recorder.dumpKeys(t))
	})
}

func TestReplyListHoldsOnlyTheLast24Hours(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Operator: lb.Add})
		createPost := func(hour int) lb.Post {
			return lb.Post{Player: "amy", Score: lb.Points(1), RequestID: fmt.Sprint(hour)}
		}
		var outcomes [][]lb.Outcome
		for hour := range 60 {
			outcomes = append(outcomes, b.mustPost(createPost(hour)))
			oldest := max(0, hour-23)
			require.Equal(t, outcomes[oldest], b.mustPost(createPost(oldest)))
			s.Clock.Advance(time.Hour)
		}
		lengthScript := store.NewScript("length", "#!lua flags=no-writes", "return redis.call('LLEN', KEYS[1])")
		length, err := s.Run(t.Context(), store.Call{Script: lengthScript, Keys: listReplyKeys(t, recorder)})
		require.NoError(t, err)
		assert.EqualValues(t, 25, length.Int)
	})
}
