package leaderboard_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
)

func readFile(file string, d lb.Definition) (page lb.Page, err error) {
	_, err = lb.ReadFile(strings.NewReader(file), d, func(e lb.Entry) error {
		page.Entries = append(page.Entries, e)
		return nil
	})
	return page, err
}

func TestReadFileValidatesMetadata(t *testing.T) {
	_, err := readFile("player,score,metadata\n"+`a,1,"{""x"":1,""x"":2}"`, lb.Definition{})
	requireError(t, err, lb.ErrInvalidRequest, "metadata: must be JSON")
}

func FuzzReadFile(f *testing.F) {
	f.Add("title\nPlayer;score;achieved_at;metadata\n'=a;1.234,5;1/31/27 9:00 PM;{}\n")
	f.Add(`{"player":"a","score":[1.5],"achieved_at":1801350000}`)
	f.Fuzz(func(t *testing.T, file string) {
		d := lb.Definition{Decimals: 2}
		page, err := readFile(file, d)
		if err != nil {
			require.ErrorIs(t, err, lb.ErrInvalidRequest)
		}
		for _, e := range page.Entries {
			again, err := readFile(string(lb.JSONL.AppendEntry(nil, &e)), d)
			require.NoError(t, err)
			require.Equal(t, []lb.Entry{e}, again.Entries)
		}
	})
}
