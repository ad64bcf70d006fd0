package leaderboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestInvalidDefinitionsAreRejected(t *testing.T) {
	for expected, d := range map[string]lb.Definition{
		`operator: must be one of best, set, add, got "max"`: {Operator: "max"},
		"ranking:":                             {Ranking: "tied"},
		"order:":                               {Order: "up"},
		"decimals:":                            {Decimals: 19},
		"periods: must not contain duplicates": {Periods: []lb.Kind{"day", "DAY"}},
		`periods[0]: must be one of`:           {Periods: []lb.Kind{"weekly"}},
		"timezone:":                            {Timezone: "Mars/Olympus"},
		"keep_periods:":                        {KeepPeriods: -1},
		"at most 5":                            {Columns: make([]lb.Column, 6)},
		"move the top-level":                   {Columns: []lb.Column{{}}, Order: lb.Ascending},
		"columns[1].name:":                     {Columns: []lb.Column{{Name: "best_lap"}, {Name: "BestLap"}}},
		`"Rank" is reserved`:                   {Columns: []lb.Column{{Name: "Rank"}}},
		"starting with a lett":                 {Columns: []lb.Column{{Name: "=1"}}},
		"columns[0].min: 0.5":                  {Columns: []lb.Column{{Min: mustParseDecimal("0.5")}}},
		"at most max (1), got 2":               {Columns: []lb.Column{{Min: mustParseDecimal("2"), Max: mustParseDecimal("1")}}},
	} {
		requireError(t, d.Validate(), lb.ErrInvalidRequest, expected)
	}
	for _, name := range []string{"", "..", "a/b", "a b", "{a}", strings.Repeat("a", 129)} {
		assert.ErrorIs(t, lb.ValidateName(name), lb.ErrInvalidRequest, name)
	}
}

func TestRedefinitionRejectsIncompatibleChanges(t *testing.T) {
	type change = func(*lb.Definition)
	incompatible := map[string]change{
		"columns:":      func(d *lb.Definition) { d.Order = lb.Ascending },
		"decimals":      func(d *lb.Definition) { d.Decimals = 1 },
		"ranking:":      func(d *lb.Definition) { d.Ranking = lb.Dense },
		"periods:":      func(d *lb.Definition) { d.Periods = nil },
		"timezone:":     func(d *lb.Definition) { d.Timezone = "Asia/Tokyo" },
		"keep_periods:": func(d *lb.Definition) { d.KeepPeriods = 1 },
	}
	forEachStore(t, func(t *testing.T, n *node) {
		original := lb.Definition{Periods: []lb.Kind{lb.Day}}
		redefine := func(name string, change change) error {
			d := original
			change(&d)
			_, created, err := n.Define(t.Context(), name, d)
			assert.False(t, created)
			return err
		}
		b := n.defineBoard("b", original)
		n.defineBoard("empty", original)
		b.postScores("a=1")
		n.store.Clock.Advance(48 * time.Hour)
		for field, change := range incompatible {
			requireError(t, redefine("b", change), lb.ErrIncompatibleDefinition, field)
			assert.NoError(t, redefine("empty", change))
		}
		assert.NoError(t, redefine("b", func(*lb.Definition) {}))
		assert.NoError(t, redefine("b", func(d *lb.Definition) {
			d.Operator, d.Ranking, d.KeepPeriods, d.Periods = lb.Add, lb.Ordinal, 2, []lb.Kind{lb.All, lb.Day}
			d.Columns = []lb.Column{{Name: "points", Max: mustParseDecimal("9")}}
		}))
		assert.Equal(t, "a=1", b.formatPeriod("day-2"))

		other := board{newNode(t, n.store), "b"}
		assert.Equal(t, "a=1", other.formatPeriod("day-2"))
		require.NoError(t, b.DeletePeriod(t.Context(), "b", "day-2"))
		assert.NoError(t, redefine("b", incompatible["decimals"]))
		assert.Equal(t, "10.5", other.postScores("a=10.5").Score.String(), "a stale definition must not cause a rejection")
	})
}

func TestPostConcurrentWithRedefinitionIsKept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		n.defineBoard("b", lb.Definition{})
		other := board{newNode(t, s), "b"}
		recorder.onScript("replace_state", func() error { other.postScores("a=1"); return nil })
		_, _, err := n.Define(t.Context(), "b", lb.Definition{Order: lb.Ascending})
		requireError(t, err, lb.ErrIncompatibleDefinition, "columns:")
		assert.Equal(t, "a=1", other.formatPeriod(""))
	})
}

func (n *node) listBoardNames(after string) (names []string) {
	for board, err := range n.ListBoards(n.t.Context(), after, func(name string) bool { return name != "hidden" }) {
		require.NoError(n.t, err)
		names = append(names, board.Name)
	}
	return names
}

func TestDeleteAndCreateAgain(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b, other := n.defineBoard("b", lb.Definition{}), board{newNode(t, n.store), "b"}
		post := lb.Post{Player: "c", Score: lb.Points(1), RequestID: "r"}
		other.postScores("a=3 b=2")
		other.mustPost(post)
		require.NoError(t, b.Delete(t.Context(), "b"))
		assert.ErrorIs(t, b.Delete(t.Context(), "b"), lb.ErrBoardNotFound)
		assert.Empty(t, n.listBoardNames(""))

		n.defineBoard("b", lb.Definition{})
		assert.Equal(t, lb.Outcome{Period: "all", Score: post.Score, Rank: 1, Position: 1, Changed: true, Total: 1}, other.mustPost(post)[0])
		n.store.Clock.Advance(time.Hour)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Equal(t, []string{"b"}, n.listBoardNames(""))
		assert.Equal(t, "c=1", b.formatPeriod(""))
	})
}

func TestRetentionJobCompletesInterruptedDeletion(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Ranking: lb.Dense, Periods: []lb.Kind{lb.Hour}})
		for range 70 {
			b.mustPost(lb.Post{Player: "a", Score: lb.Points(1), Metadata: "1"})
			s.Clock.Advance(time.Hour)
		}
		recorder.onScript("purge_periods", func() error { return store.ErrUnavailable })
		require.ErrorIs(t, b.Delete(t.Context(), "b"), store.ErrUnavailable)
		s.Clock.Advance(time.Hour)
		require.ErrorIs(t, n.RunDueJobs(t.Context()), store.ErrUnavailable)
		require.NotEmpty(t, recorder.dumpKeys(t))

		recorder.before.Store(nil)
		s.Clock.Advance(time.Hour)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Empty(t, recorder.dumpKeys(t))
	})
}

func TestListAndEraseSpanSeveralChunksOfBoards(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		var names []string
		for i := range 130 {
			names = append(names, fmt.Sprintf("level:%03d", i))
			n.defineBoard(names[i], lb.Definition{}).postScores("a=1")
		}
		n.defineBoard("hidden", lb.Definition{})
		assert.Equal(t, names, n.listBoardNames(""))
		assert.Equal(t, names[101:], n.listBoardNames("level:100"))

		require.NoError(t, n.ErasePlayer(t.Context(), "a"))
		for _, name := range names {
			assert.Empty(t, board{n, name}.formatPeriod(""))
		}
	})
}
