package leaderboard_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

// measuringStore records the sizes of calls. It is not safe for concurrent use.
type measuringStore struct {
	store.Store
	transferredBytes, maxReplyItems, maxBatchCalls int
}

func (m *measuringStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	value, err := m.Store.Run(ctx, call)
	m.transferredBytes += len(strings.Join(call.Args, "")) + len(value.String())
	m.maxReplyItems = max(m.maxReplyItems, len(value.Items))
	for _, item := range value.Items {
		m.maxReplyItems = max(m.maxReplyItems, len(item.Items))
	}
	return value, err
}

func (m *measuringStore) RunBatch(ctx context.Context, calls []store.Call) []store.Result {
	m.maxBatchCalls = max(m.maxBatchCalls, len(calls))
	return m.Store.RunBatch(ctx, calls)
}

func newMeasuredNode(t *testing.T, s *storetest.Store) (*node, *measuringStore) {
	m, wrapped := &measuringStore{Store: s.Store}, *s
	wrapped.Store = m
	n := newNode(t, &wrapped)
	n.Close() // Stops the background polling of bans.
	return n, m
}

func TestSeasonCostIsIndependentOfTheSeasonCount(t *testing.T) {
	n, m := newMeasuredNode(t, storetest.OpenEmbedded(t))
	b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Season}})
	const seasonCount = 3000
	for range seasonCount - 1 {
		m.transferredBytes = 0
		b.postScores("first=1")
		n.store.Clock.Advance(time.Minute)
		require.NoError(t, getError(n.StartSeason(t.Context(), "b", "")))
		b.formatPeriod("S1")
		require.Less(t, m.transferredBytes, 5000)
	}
	removedCount, err := n.RemoveScore(t.Context(), "b", "first", "")
	require.NoError(t, err)
	assert.Equal(t, seasonCount-1, removedCount)
	assert.Less(t, m.maxReplyItems, 1100)
}

func TestArchivedSeasonsKeepTheirTimesUntilTheBoardIsDeleted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Season}})
		b.postScores("first=1")
		for range 69 {
			s.Clock.Advance(time.Minute)
			require.NoError(t, getError(n.StartSeason(t.Context(), "b", "")))
		}
		checkSeasons(t, b, storetest.StartTime, 70)
		require.NoError(t, n.Delete(t.Context(), "b"))
		s.Clock.Advance(time.Hour)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Empty(t, recorder.dumpKeys(t))
	})
}

func TestLargeFriendsListIsReadInSteps(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, m := newMeasuredNode(t, s)
		n.defineBoard("b", lb.Definition{})
		var players []string
		var posts []lb.Post
		for i := range 400 {
			players = append(players, fmt.Sprintf("%0512d", i))
			posts = append(posts, lb.Post{Player: players[i], Score: lb.Points(int64(i / 2)), Metadata: strings.Repeat("1", lb.MaxMetadataSize)})
		}
		require.NoError(t, getError(n.PostBatch(t.Context(), "b", posts)))
		expected := board{n, "b"}.getPage(lb.Query{Limit: 400}).Entries
		m.maxReplyItems = 0
		group, err := n.RankFriends(t.Context(), "b", append(players, "absent"), lb.Query{})
		require.NoError(t, err)
		assert.Less(t, m.maxReplyItems, 150)
		assert.Equal(t, []string{"absent"}, group.Missing)
		require.Len(t, group.Entries, len(expected))
		for i, entry := range expected {
			require.Equal(t, lb.Friend{Entry: entry, FriendRank: entry.Rank}, group.Entries[i])
		}
	})
}

func TestLargeRequestsUseBoundedPipelines(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, m := newMeasuredNode(t, s)
		b := n.defineBoard("b", lb.Definition{Operator: lb.Add, Periods: []lb.Kind{lb.All, lb.Day}})
		posts, file := make([]lb.Post, lb.MaxBatchSize), "player,score\n"
		for i := range posts {
			posts[i], file = lb.Post{Player: "amy", Score: lb.Points(1)}, file+fmt.Sprintf("p%d,1\n", i)
		}
		results, err := n.PostBatch(t.Context(), "b", posts)
		require.NoError(t, err)
		for i, result := range results {
			require.Equal(t, lb.Points(int64(i+1)), result.Outcomes[0].Score)
		}
		assert.Equal(t, 50, m.maxBatchCalls)

		m.maxBatchCalls = 0
		report, err := b.importFile("all", file)
		require.NoError(t, err)
		assert.Equal(t, len(posts), report.Imported)
		assert.Equal(t, 1, m.maxBatchCalls)

		require.NoError(t, n.SetProfile(t.Context(), "p700", `{"name":"Pat"}`))
		for _, entry := range b.getPage(lb.Query{Limit: lb.MaxPageSize, Profiles: true}).Entries {
			assert.Equal(t, entry.Player == "p700", entry.Profile != "", entry.Player)
		}
	})
}
