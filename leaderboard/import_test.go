package leaderboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/apierror"
	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

func (b board) importFile(period, file string) (lb.ImportReport, error) {
	return b.ImportScores(b.t.Context(), b.name, period, strings.NewReader(file))
}

func TestInvalidFileReportsLinesAndImportsNothing(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{})
		_, err := b.importFile("", "Title\nplayer,score\nfine,1\nx,ten\n\nfine,2\ny,1,234\nzo\xeb,1\n\"z,1\n")
		for _, expected := range []string{
			`line 4 ("x"): score: "ten" is not a number`, `line 6 ("fine"): duplicate player, first on line 3`,
			`line 7 ("y"): has more cells`, `line 8 ("zo\xeb"): is not UTF-8`, "line 9: ",
		} {
			requireError(t, err, lb.ErrInvalidRequest, expected)
		}
		for file, expected := range map[string]string{
			"":                          "no header",
			"a,1\nb,2\n":                "names the columns player,score",
			"player,score,Score\na,1,2": "appears twice",
			`{"player":"a","scor":1}`:   `line 1 ("a"): unknown field "scor"`,
			"player,score\n" + strings.Repeat(",1\n", 99): "line 11: player: is required; later lines were not checked",
			"{" + strings.Repeat(" ", 1<<17):              "line 1: is longer",
		} {
			requireError(t, getError(b.importFile("", file)), lb.ErrInvalidRequest, expected)
		}
		assert.Empty(t, b.formatPeriod(""))
	})
}

func TestImportOverwritesOnePeriodAndCanBeRepeated(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Ranking: lb.Dense, Periods: []lb.Kind{lb.All, lb.Day}})
		b.postScores("old=5 z=99")
		require.NoError(t, n.BanPlayer(t.Context(), "cheat"))
		for range 2 {
			report, err := b.importFile("", "player,score,country,achieved_at\nz,5\ny,5\ncheat,9\nx,5,,2020-01-01\nw,5,,2020-01-01\n")
			require.NoError(t, err)
			assert.Equal(t, lb.ImportReport{Period: "all", Imported: 4, Banned: 1, IgnoredColumns: []string{"country"}}, report)
			assert.Equal(t, "x=5 w=5 old=5 z=5 y=5", b.formatPeriod("all"))
			assert.Equal(t, 1, b.getStanding("y").Rank)
		}
		assert.Equal(t, "z=99 old=5", b.formatPeriod("day"))

		require.NoError(t, getError(b.importFile("2020-01-01", "player,score\nz,1")))
		assert.Equal(t, []string{"all:5", "2027-03-10:2", "2020-01-01:1"}, b.formatPeriods())
	})
}

func TestLargeImportIsRepeatableAndKeepsItsPeriod(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.Day}})
		file := []byte("player,score\n")
		for i := range 5250 {
			file = fmt.Appendf(file, "p%d,1\n", i)
		}
		calls := 0
		recorder.onScript("import", func() error {
			if calls++; calls == 3 {
				return store.ErrMemoryFull
			}
			if calls == 60 {
				s.Clock.Advance(24 * time.Hour)
			}
			return nil
		})
		_, err := b.importFile("", string(file))
		requireError(t, err, lb.ErrImportInterrupted, "can be repeated")
		require.NotErrorIs(t, err, apierror.Full, "which would guarantee that nothing changed")

		report, err := b.importFile("", string(file))
		require.NoError(t, err)
		assert.Equal(t, lb.ImportReport{Period: "2027-03-10", Imported: 5250}, report)
		assert.Equal(t, []string{"2027-03-11:0", "2027-03-10:5250"}, b.formatPeriods())

		b = n.defineBoard("mixed", lb.Definition{})
		file = []byte("player,score\n")
		for i := range 600 {
			file = fmt.Appendf(file, "p%d,%d\n", 999-i, i%2)
		}
		require.NoError(t, getError(b.importFile("", string(file))))
		players := mapEntries(b.getPage(lb.Query{Limit: 300}), func(e lb.Entry) string { return e.Player })
		assert.IsDecreasing(t, players, "ties keep the order of the file")
	})
}

func TestImportOfOnlyBannedPlayersStoresNoPeriod(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{})
		require.NoError(t, n.BanPlayer(t.Context(), "cheat"))
		report, err := b.importFile("", "player,score\ncheat,9\n")
		require.NoError(t, err)
		assert.Equal(t, lb.ImportReport{Period: "all", Banned: 1}, report)
		n.defineBoard("b", lb.Definition{Order: lb.Ascending})
	})
}

func TestImportedRowsRankAfterExistingTies(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Columns: []lb.Column{{Name: "x"}, {Name: "y"}}})
		require.NoError(t, getError(b.importFile("", "player,x,y\nz,1,1\nh,1,2\ny,1,1\ntop,1,3")))
		assert.Equal(t, "top=[1,3] h=[1,2] z=[1,1] y=[1,1]", b.formatPeriod(""))
		for _, rows := range []string{"best,9,9\nc,1,1", "g,1,2\nworst,0,0"} { // At either end of a call's scores.
			require.NoError(t, getError(b.importFile("", "player,x,y\n"+rows)))
		}
		assert.Equal(t, "best=[9,9] top=[1,3] h=[1,2] g=[1,2] z=[1,1] y=[1,1] c=[1,1] worst=[0,0]", b.formatPeriod(""))
	})
}
