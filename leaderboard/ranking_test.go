package leaderboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
)

func TestScoresAreOrderedExactly(t *testing.T) {
	adding, twoDown := lb.Definition{Operator: lb.Add}, lb.Definition{Columns: []lb.Column{{}, {}}}
	cases := []struct {
		name            string
		definition      lb.Definition
		posts, expected string
	}{
		{"beyond a double", lb.Definition{}, "b=9007199254740992 a=9007199254740993", "a=9007199254740993 b=9007199254740992"},
		{"int64 minimum and maximum", lb.Definition{}, "a=-9223372036854775808 b=-1 c=0 d=9223372036854775807", "d=9223372036854775807 c=0 b=-1 a=-9223372036854775808"},
		{"add beyond a double", adding, "a=1152921504606846976 a=1", "a=1152921504606846977"},
		{"add with a carry between 32-bit words", adding, "a=4294967295 a=1 b=4294967296 b=-4294967297", "a=4294967296 b=-1"},
		{"first to reach", adding, "amy=5 zed=10 amy=5", "zed=10 amy=10"},
		{"first to reach, names swapped", adding, "zed=5 amy=10 zed=5", "amy=10 zed=10"},
		{"adding nothing keeps the position", adding, "a=10 b=10 a=0", "a=10 b=10"},
		{"an equal best keeps the position", lb.Definition{}, "a=10 b=10 a=10", "a=10 b=10"},
		{"points down, seconds up", lb.Definition{Columns: []lb.Column{{}, {Order: "ASC"}}}, "c=90,10 b=100,55 a=100,42", "a=[100,42] b=[100,55] c=[90,10]"},
		{"best compares columns in order", twoDown, "a=100,1 a=50,9", "a=[100,1]"},
		{"best compares later columns", twoDown, "a=100,1 a=100,9 a=100,2", "a=[100,9]"},
		{"decimals", lb.Definition{Order: lb.Ascending, Decimals: 3}, "a=61.25 b=-0.001 c=1e2", "b=-0.001 a=61.250 c=100.000"},
	}
	forEachStore(t, func(t *testing.T, n *node) {
		for i, c := range cases {
			b := n.defineBoard(fmt.Sprint(i), c.definition)
			b.postScores(c.posts)
			assert.Equal(t, c.expected, b.formatPeriod(""), c.name)
		}
	})
}

func TestTieOrderIsStableWhenClockMovesBackward(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{})
		b.postScores("zed=10")
		n.store.Clock.Advance(-time.Hour)
		b.postScores("amy=10 bob=3")
		assert.Equal(t, "zed=10 amy=10 bob=3", b.formatPeriod(""))
		assert.Equal(t, n.store.Clock.Now(), b.getStanding("bob").AchievedAt)
	})
}

func TestRankingModesNumberTies(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		for ranking, expected := range map[lb.Ranking][]int{
			lb.Competition: {1, 1, 3, 3, 5}, lb.Dense: {1, 1, 2, 2, 3}, lb.Ordinal: {1, 2, 3, 4, 5},
		} {
			b := n.defineBoard(string(ranking), lb.Definition{Ranking: ranking})
			b.postScores("a=50 b=50 c=30 d=30 e=10")
			assert.Equal(t, expected, getRanks(b.getPage(lb.Query{})))
			assert.Equal(t, []int{1, 2, 3, 4, 5}, getPositions(b.getPage(lb.Query{})))
			for player, percentile := range map[string]float64{"a": 100, "b": 100, "c": 60, "d": 60, "e": 20} {
				assert.Equal(t, percentile, b.getStanding(player).Percentile, "%s on %s", player, ranking)
			}
		}
	})
}

func TestZeroIsAScore(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Operator: lb.Set})
		b.postScores("a=0 b=0")
		assert.Equal(t, []int{1, 1}, getRanks(b.getPage(lb.Query{})))
		requireError(t, getError(b.GetStanding(t.Context(), "b", "never", lb.Query{})), lb.ErrScoreNotFound, "no score")
		requireError(t, getError(b.GetPageAround(t.Context(), "b", "never", lb.Query{})), lb.ErrScoreNotFound, "no score")

		for _, expected := range []string{"5", "0", "7"} {
			b.postScores("c=" + expected)
			assert.Equal(t, expected, b.getStanding("c").Score.String())
		}
		requireError(t, getError(b.tryPost(lb.Post{Player: "c"})), lb.ErrInvalidRequest, "score: is required")
	})
}

func TestPageAroundPlayerIsCentredAndFull(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		around := func(board, player string, limit int) lb.Page {
			page, err := n.GetPageAround(t.Context(), board, player, lb.Query{Limit: limit})
			require.NoError(t, err)
			return page
		}
		ten, tied := n.defineBoard("ten", lb.Definition{}), n.defineBoard("tied", lb.Definition{})
		for i := 1; i <= 20; i++ {
			ten.postScores(fmt.Sprintf("p%d=%d", min(i, 10), 100-i))
			tied.postScores(fmt.Sprintf("p%d=7", i))
		}
		assert.Equal(t, []int{1, 2, 3, 4, 5}, getPositions(around("ten", "p2", 5)))
		assert.Equal(t, []int{4, 5, 6, 7, 8}, getPositions(around("ten", "p6", 5)))
		assert.Equal(t, []int{6, 7, 8, 9, 10}, getPositions(around("ten", "p10", 5)))
		assert.Equal(t, []int{14, 15, 16}, getPositions(around("tied", "p15", 3)))
		assert.Equal(t, []int{1, 1, 1}, getRanks(around("tied", "p15", 3)))
	})
}

func TestCursorsAreStableWhenRanksChange(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("ties", lb.Definition{})
		b.postScores("a=9 b=9 c=9 d=9 e=5")
		var page lb.Page
		for _, expected := range [][]int{{1, 1}, {1, 1}, {5}} {
			page = b.getPage(lb.Query{Limit: 2, Cursor: page.Next})
			assert.Equal(t, expected, getRanks(page))
		}
		assert.Empty(t, page.Next)

		b = n.defineBoard("shifting", lb.Definition{Periods: []lb.Kind{lb.Day}})
		b.postScores("a=4 b=3 c=2 d=1")
		page = b.getPage(lb.Query{Limit: 2})
		b.postScores("x=9")
		n.store.Clock.Advance(24 * time.Hour)
		page = b.getPage(lb.Query{Limit: 2, Cursor: page.Next})
		assert.Equal(t, "c=2 d=1", formatPage(page))
		assert.Equal(t, []int{4, 5}, getRanks(page))
		assert.True(t, page.Period.Closed)

		page = b.getPage(lb.Query{Limit: 2, Cursor: page.Previous})
		assert.Equal(t, "a=4 b=3", formatPage(page))
		toTop := lb.Query{Limit: 2, Cursor: page.Previous}
		assert.Equal(t, "x=9", formatPage(b.getPage(toTop)))
		require.NoError(t, getError(b.RemoveScore(t.Context(), b.name, "x", "")))
		assert.Empty(t, b.getPage(toTop).Entries)

		for _, q := range []lb.Query{{Cursor: "!"}, {Cursor: "YWxs"}, {Cursor: page.Next, Offset: 1}, {Offset: -1}, {Limit: 1001}} {
			assert.ErrorIs(t, getError(b.Page(t.Context(), b.name, q)), lb.ErrInvalidRequest, "%+v", q)
		}
	})
}

func TestMaximumPageAndFriendsListSize(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{})
		var posts []lb.Post
		var players []string
		for i := range lb.MaxPageSize {
			players = append(players, fmt.Sprint("p", i))
			posts = append(posts, lb.Post{Player: players[i], Score: lb.Points(int64(-i)), Metadata: fmt.Sprint(i)})
		}
		require.NoError(t, getError(b.PostBatch(t.Context(), "b", posts)))
		require.NoError(t, b.SetProfile(t.Context(), "p999", `{"last": true}`))

		page := b.getPage(lb.Query{Limit: lb.MaxPageSize, Profiles: true})
		group, err := b.RankFriends(t.Context(), "b", players, lb.Query{Profiles: true})
		require.NoError(t, err)
		assert.Equal(t, "999", page.Entries[999].Metadata)
		assert.JSONEq(t, `{"last":true}`, page.Entries[999].Profile)
		assert.Equal(t, lb.Friend{Entry: page.Entries[999], FriendRank: 1000}, group.Entries[999])
	})
}
