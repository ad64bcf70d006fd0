package leaderboard_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
)

// model is a reference implementation that sorts all rows for each query. It has two
// columns, the first descending and the second ascending.
type model struct {
	definition lb.Definition
	// periods holds the rows of each period in insertion order.
	periods map[string][]row
}

type row struct {
	player   string
	score    [2]int64
	metadata string
}

func compareScores(a, b [2]int64) int {
	return cmp.Or(cmp.Compare(b[0], a[0]), cmp.Compare(a[1], b[1]))
}

func convertScore(s [2]int64) lb.Score { return mustParseScore(fmt.Sprint(s[0], ",", s[1])) }

func (m *model) rankRows(rows []row) []lb.Entry {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b row) int { return compareScores(a.score, b.score) })
	entries := make([]lb.Entry, len(rows))
	for i, r := range rows {
		precedingEntries := map[any]bool{}
		for j, other := range rows[:i] {
			switch {
			case m.definition.Ranking != lb.Ordinal && other.score == r.score:
			case m.definition.Ranking == lb.Dense:
				precedingEntries[other.score] = true
			default:
				precedingEntries[j] = true
			}
		}
		entries[i] = lb.Entry{Player: r.player, Score: convertScore(r.score), Rank: len(precedingEntries) + 1, Position: i + 1, Metadata: r.metadata}
	}
	return entries
}

func findEntry(entries []lb.Entry, player string) (found lb.Entry) {
	if i := slices.IndexFunc(entries, func(e lb.Entry) bool { return e.Player == player }); i >= 0 {
		found = entries[i]
	}
	return found
}

func (m *model) removePlayer(period, player string) {
	m.periods[period] = slices.DeleteFunc(m.periods[period], func(r row) bool { return r.player == player })
}

func (m *model) applyPost(period string, post row) lb.Outcome {
	rows, changed := m.periods[period], true
	before := findEntry(m.rankRows(rows), post.player)
	if i := slices.IndexFunc(rows, func(r row) bool { return r.player == post.player }); i >= 0 {
		held := rows[i].score
		if m.definition.Operator == lb.Add {
			post.score = [2]int64{held[0] + post.score[0], held[1] + post.score[1]}
		}
		changed = post.score != held && (m.definition.Operator != lb.Best || compareScores(post.score, held) < 0)
	}
	if changed {
		m.removePlayer(period, post.player)
		m.periods[period] = append(m.periods[period], post)
	}
	after := findEntry(m.rankRows(m.periods[period]), post.player)
	return lb.Outcome{
		Period: period, Score: after.Score, Rank: after.Rank, Position: after.Position,
		PreviousRank: before.Rank, Changed: changed, Total: len(m.periods[period]),
	}
}

var modelPlayers = strings.Split("a,b,ab,c,d,e,f,g,h,{x},é,\x00,<,a b", ",")

// history makes random changes to a board and to its model.
type history struct {
	model
	board
	rng    *rand.Rand
	season int
}

func newHistory(n *node, seed int) *history {
	d := lb.Definition{
		Columns:  []lb.Column{{}, {Order: lb.Ascending}},
		Operator: []lb.Operator{lb.Best, lb.Set, lb.Add}[seed%3],
		Ranking:  []lb.Ranking{lb.Competition, lb.Dense, lb.Ordinal}[seed/3%3],
		Periods:  []lb.Kind{lb.All, lb.Day, lb.Season},
	}
	return &history{model{d, map[string][]row{}}, n.defineBoard(fmt.Sprint("seed", seed), d), rand.New(rand.NewPCG(uint64(seed), 0)), 1}
}

func (h *history) generateScore() [2]int64 {
	return [2]int64{[]int64{-1, 0, 1, 1 << 32, 1<<53 + 1}[h.rng.IntN(5)], h.rng.Int64N(2) - 1}
}

func (h *history) applyRandomOperations(steps int) {
	t, clock := h.t, h.store.Clock
	for range steps {
		open := []string{"all", clock.Now().Format(time.DateOnly), fmt.Sprint("S", h.season)}
		player := modelPlayers[h.rng.IntN(len(modelPlayers))]
		switch roll := h.rng.IntN(60); roll {
		case 0:
			clock.Advance(13 * time.Hour)
		case 1:
			clock.Advance(-time.Second)
		case 2:
			require.NoError(t, getError(h.StartSeason(t.Context(), h.name, "")))
			h.season++
		case 3, 4, 5:
			require.NoError(t, getError(h.RemoveScore(t.Context(), h.name, player, open[roll-3])))
			h.removePlayer(open[roll-3], player)
		case 6:
			require.NoError(t, getError(h.RemoveScore(t.Context(), h.name, player, "")))
			for period := range h.periods {
				h.removePlayer(period, player)
			}
		case 7, 8, 9:
			h.importRows(open[roll-7])
		default:
			post := row{player, h.generateScore(), []string{"", fmt.Sprint(roll)}[roll%2]}
			for i, actual := range h.mustPost(lb.Post{Player: player, Score: convertScore(post.score), Metadata: post.metadata}) {
				require.Equal(t, h.applyPost(open[i], post), actual, h.name)
			}
		}
	}
}

// importRows overwrites some players' entries, from a file without times.
func (h *history) importRows(period string) {
	var file []byte
	for _, i := range h.rng.Perm(len(modelPlayers))[:1+h.rng.IntN(6)] {
		imported := row{modelPlayers[i], h.generateScore(), []string{"", "0"}[i%2]}
		file = lb.JSONL.AppendEntry(file, &lb.Entry{Player: imported.player, Score: convertScore(imported.score), Metadata: imported.metadata})
		rows := h.periods[period]
		if index := slices.IndexFunc(rows, func(r row) bool { return r.player == imported.player && r.score == imported.score }); index >= 0 {
			rows[index] = imported
		} else {
			h.removePlayer(period, imported.player)
			h.periods[period] = append(h.periods[period], imported)
		}
	}
	require.NoError(h.t, getError(h.importFile(period, string(file))))
}

func clearTimestamps(entries ...lb.Entry) []lb.Entry {
	for i := range entries {
		entries[i].AchievedAt = time.Time{}
	}
	return entries
}

// checkAllPeriods compares every read of every period with the model.
func (h *history) checkAllPeriods() {
	for period, rows := range h.periods {
		h.checkPages(period, h.rankRows(rows))
		h.checkPlayers(period, rows)

		newPlayer := row{player: "newPlayer", score: h.generateScore()}
		expected := findEntry(h.rankRows(append(slices.Clone(rows), newPlayer)), newPlayer.player)
		preview, err := h.PreviewRank(h.t.Context(), h.name, expected.Score, lb.Query{Period: period})
		require.NoError(h.t, err)
		require.Equal(h.t, lb.RankPreview{Period: period, Score: expected.Score, Rank: expected.Rank, Position: expected.Position, Total: len(rows)}, preview, h.name)
	}
}

func (h *history) checkPages(period string, expected []lb.Entry) {
	limit, offset, cursor := 1+h.rng.IntN(5), 0, ""
	for chunk := range slices.Chunk(expected, limit) {
		page := h.getPage(lb.Query{Period: period, Limit: limit, Cursor: cursor})
		require.Equal(h.t, page, h.getPage(lb.Query{Period: period, Limit: limit, Offset: offset}), h.name)
		require.Equal(h.t, chunk, clearTimestamps(page.Entries...), h.name)
		require.Equal(h.t, len(expected), page.Total, h.name)
		if offset > 0 {
			require.Equal(h.t, expected[offset-limit:offset], clearTimestamps(h.getPage(lb.Query{Limit: limit, Cursor: page.Previous}).Entries...), h.name)
		}
		offset, cursor = offset+limit, page.Next
	}
	require.Empty(h.t, cursor, h.name)
	require.Empty(h.t, h.getPage(lb.Query{Period: period, Offset: offset}).Entries, h.name)
}

func (h *history) checkPlayers(period string, rows []row) {
	t, q, expected := h.t, lb.Query{Period: period, Limit: 3}, h.rankRows(rows)
	for i, entry := range expected {
		standing, err := h.GetStanding(t.Context(), h.name, entry.Player, q)
		require.NoError(t, err)
		require.Equal(t, entry, clearTimestamps(standing.Entry)[0], h.name)
		precedingEntries := slices.IndexFunc(expected, func(e lb.Entry) bool { return e.Score == entry.Score })
		require.InDelta(t, 100*float64(len(expected)-precedingEntries)/float64(len(expected)), standing.Percentile, 0.006, h.name)

		around, err := h.GetPageAround(t.Context(), h.name, entry.Player, q)
		require.NoError(t, err)
		start := max(0, min(i-1, len(expected)-3))
		require.Equal(t, expected[start:min(start+3, len(expected))], clearTimestamps(around.Entries...), h.name)
	}

	requested := modelPlayers[h.rng.IntN(len(modelPlayers)):]
	group, err := h.RankFriends(t.Context(), h.name, slices.Concat(requested, requested), q)
	require.NoError(t, err)
	expectedGroup := h.rankRows(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(requested, r.player) }))
	require.Len(t, group.Entries, len(expectedGroup), h.name)
	require.Len(t, group.Missing, len(requested)-len(expectedGroup), h.name)
	for i, friend := range group.Entries {
		require.Equal(t, findEntry(expected, expectedGroup[i].Player), clearTimestamps(friend.Entry)[0], h.name)
		require.Equal(t, expectedGroup[i].Rank, friend.FriendRank, h.name)
	}
}

func TestRandomHistoriesMatchModel(t *testing.T) {
	forEachStore(t, func(_ *testing.T, n *node) {
		for seed := range 9 {
			h := newHistory(n, seed)
			for range 2 {
				h.applyRandomOperations(60)
				h.checkAllPeriods()
			}
		}
	})
}
