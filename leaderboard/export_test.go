package leaderboard_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/storetest"
)

func (b board) exportFile(format lb.Format) string {
	var file bytes.Buffer
	require.NoError(b.t, b.ExportScores(b.t.Context(), &file, b.name, "", format))
	return file.String()
}

func TestExportImportRoundTrip(t *testing.T) {
	names := []string{"z", "=1+1", "'=1", "'tis", "+1", "-1", "@a", "\ttab", " padded ", "'", "a,\"b\";c", "two\r\nlines", "007", "1E+16", "Total", "player", "雪"}
	forEachStore(t, func(t *testing.T, n *node) {
		d := lb.Definition{Columns: []lb.Column{{Name: "points"}, {Name: "seconds", Order: lb.Ascending, Decimals: 3}}}
		b := n.defineBoard("b", d)
		for _, name := range names {
			b.mustPost(lb.Post{Player: name, Score: mustParseScore("9007199254740993,1.25"), Metadata: `{"a":"x,\"y"}`})
		}
		assert.Contains(t, b.exportFile(lb.CSV), "\n1,2,'=1+1,9007199254740993,1.250,2027-03-10T12:00:00.000001Z,")
		n.store.Clock.Advance(time.Hour)
		for _, format := range []lb.Format{lb.CSV, lb.JSONL} {
			copied := n.defineBoard(string(format), d)
			require.NoError(t, getError(copied.importFile("", b.exportFile(format))))
			assert.Equal(t, b.getPage(lb.Query{Limit: 99}), copied.getPage(lb.Query{Limit: 99}))
		}
		requireError(t, b.ExportScores(t.Context(), io.Discard, "b", "", "xml"), lb.ErrInvalidRequest, "format")
	})
}

func TestExportWritesEachPlayerOnceDuringConcurrentPosts(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Operator: lb.Set})
		file := []byte("player,score\n")
		for i := range 1500 {
			file = fmt.Appendf(file, "p%d,%d\n", i, -i)
		}
		require.NoError(t, getError(b.importFile("", string(file))))
		pages := 0
		recorder.onScript("page", func() error {
			if pages++; pages == 2 {
				b.postScores("p1400=1 p3=-9999")
			}
			return nil
		})
		page, err := readFile(b.exportFile(lb.CSV), lb.Definition{})
		require.NoError(t, err)
		assert.Len(t, page.Entries, 1500)
		assert.Equal(t, "p1400", page.Entries[1499].Player)
	})
}
