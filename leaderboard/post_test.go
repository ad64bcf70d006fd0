package leaderboard_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestInvalidPostsChangeNothing(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Columns: []lb.Column{{Name: "lap", Decimals: 2, Min: mustParseDecimal("0"), Max: mustParseDecimal("99.5")}}})
		one := lb.Points(1)
		for expected, post := range map[string]lb.Post{
			"player: is required":                         {Score: one},
			"at most 512 bytes, got 513":                  {Player: strings.Repeat("a", 513), Score: one},
			"UTF-8":                                       {Player: "\xff", Score: one},
			"lap: 1.234 has more than 2 decimals":         {Player: "a", Score: mustParseScore("1.234")},
			"lap: must be between 0.00 and 99.50, got -1": {Player: "a", Score: mustParseScore("-1")},
			"and 99.50, got 99.51":                        {Player: "a", Score: mustParseScore("99.51")},
			"with 2 decimals does not fit in 64 bit":      {Player: "a", Score: mustParseScore("9223372036854775807")},
			"column count must be 1, got 2":               {Player: "a", Score: mustParseScore("1,2")},
			"metadata: must be JSON":                      {Player: "a", Score: one, Metadata: "{"},
			"metadata: length must be at most 2048":       {Player: "a", Score: one, Metadata: strings.Repeat("1", 2049)},
			"request_id":                                  {Player: "a", Score: one, RequestID: strings.Repeat("r", 513)},
			"no week periods":                             {Player: "a", Score: one, Period: "week"},
		} {
			requireError(t, getError(b.tryPost(post)), lb.ErrInvalidRequest, expected)
			requireError(t, getError(b.PostBatch(t.Context(), "b", []lb.Post{{Player: "fine", Score: one}, post})), lb.ErrInvalidRequest, "scores[1]")
		}
		assert.Empty(t, b.formatPeriod(""))
		assert.Zero(t, b.GetPostCount())
		requireError(t, getError(b.Post(t.Context(), "other", lb.Post{Player: "a", Score: one})), lb.ErrBoardNotFound, `leaderboard "other" is not defined`)
	})
}

func TestSumOutOfBoundsChangesNoPeriod(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		for _, order := range []lb.Order{lb.Ascending, lb.Descending} {
			b := n.defineBoard(string(order), lb.Definition{Operator: lb.Add, Order: order, Periods: []lb.Kind{lb.Day, lb.All}})
			b.postScores("top=9223372036854775807 bottom=-9223372036854775808")
			n.store.Clock.Advance(24 * time.Hour)
			requireError(t, getError(b.tryPost(lb.Post{Player: "top", Score: lb.Points(1)})), lb.ErrInvalidRequest, "the sum")
			requireError(t, getError(b.tryPost(lb.Post{Player: "bottom", Score: lb.Points(-1)})), lb.ErrInvalidRequest, "the sum")
			assert.Empty(t, b.formatPeriod("day"))
			assert.Contains(t, b.formatPeriod("all"), "top=9223372036854775807")
		}

		b := n.defineBoard("coins", lb.Definition{Operator: lb.Add, Columns: []lb.Column{{}, {Name: "coins", Min: mustParseDecimal("0")}}})
		b.postScores("a=1,5 a=1,-5")
		requireError(t, getError(b.tryPost(lb.Post{Player: "a", Score: mustParseScore("1,-1")})), lb.ErrInvalidRequest, "coins: the sum")
		requireError(t, getError(b.tryPost(lb.Post{Player: "new", Score: mustParseScore("1,-1")})), lb.ErrInvalidRequest, "coins: the sum")
		assert.Equal(t, "a=[2,0]", b.formatPeriod(""))
	})
}

func TestMetadataChangesOnlyWithTheScore(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{})
		for _, step := range []struct{ score, sent, expected string }{
			{"5", "{\n\"car\": 1}", `{"car":1}`}, {"4", "2", `{"car":1}`}, {"5", "3", `{"car":1}`}, {"6", "4", "4"}, {"7", "null", ""},
		} {
			b.mustPost(lb.Post{Player: "a", Score: mustParseScore(step.score), Metadata: step.sent})
			assert.Equal(t, step.expected, b.getStanding("a").Metadata)
		}
	})
}

func TestPostWithRequestIDIsIdempotent(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Operator: lb.Add, Periods: []lb.Kind{lb.All, lb.Day}})
		post := lb.Post{Player: "a", Score: lb.Points(10), RequestID: "match-1", Period: "2027-03-10"}
		first := []lb.Outcome{
			{Period: "all", Score: post.Score, Rank: 1, Position: 1, Changed: true, Total: 1},
			{Period: "2027-03-10", Score: post.Score, Rank: 1, Position: 1, Changed: true, Total: 1},
		}
		var senders sync.WaitGroup
		for range 5 {
			senders.Go(func() {
				outcomes, err := b.tryPost(post)
				assert.NoError(t, err)
				assert.Equal(t, first, outcomes)
			})
		}
		senders.Wait()
		b.postScores("b=20")

		n.store.Clock.Advance(23 * time.Hour)
		assert.Equal(t, first, board{newNode(t, n.store), "b"}.mustPost(post), "on another node, after its day has closed")
		assert.Equal(t, "b=20 a=10", b.formatPeriod("all"))
		assert.Empty(t, b.formatPeriod("day"))

		post.Period = ""
		requireError(t, getError(b.tryPost(post)), lb.ErrRequestIDReused, "another post")
		n.store.Clock.Advance(time.Hour + time.Second)
		assert.Equal(t, "20", b.mustPost(post)[0].Score.String(), "a request id expires after 24 hours")
	})
}

func TestBatchReportsErrorsPerPostAcrossPeriodBoundary(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Operator: lb.Add, Periods: []lb.Kind{lb.Day}, Columns: []lb.Column{{Max: mustParseDecimal("10")}}})
		calls := 0
		recorder.onScript("post", func() error {
			if calls++; calls == 4 {
				s.Clock.Advance(24 * time.Hour)
			}
			return nil
		})
		var posts []lb.Post
		for _, points := range []int64{6, 6, 1, 2, 3} {
			posts = append(posts, lb.Post{Player: "a", Score: lb.Points(points)})
		}
		results, err := b.PostBatch(t.Context(), "b", posts)
		require.NoError(t, err)
		requireError(t, results[1].Err, lb.ErrInvalidRequest, "the sum")
		assert.Equal(t, "2027-03-11", results[4].Outcomes[0].Period)
		assert.Equal(t, "a=7", b.formatPeriod("day-1"))
		assert.Equal(t, "a=5", b.formatPeriod("day"))
		assert.EqualValues(t, 4, b.GetPostCount())
	})
}
