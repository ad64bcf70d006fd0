package scorefile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/leaderboard/scorefile"
	"github.com/tollboard/tollboard/leaderboard/scores"
)

// readFile reads a file for one column named score.
func readFile(file string, decimals int, zone *time.Location) (entries []scores.Entry, err error) {
	schema := scorefile.Schema{Columns: []scorefile.Column{{Name: "score", Decimals: decimals}}, Zone: zone}
	_, err = scorefile.Read(strings.NewReader(file), schema, func(e scores.Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

func formatEntries(entries []scores.Entry) string {
	var pairs []string
	for _, e := range entries {
		pairs = append(pairs, e.Player+"="+e.Score.String())
	}
	return strings.Join(pairs, " ")
}

func requireInvalid(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorIs(t, err, apierror.ErrInvalidRequest)
	require.ErrorContains(t, err, message)
}

func TestReadAcceptsSpreadsheetDialects(t *testing.T) {
	const clean = "player,score\nzoë,1234.5\nbo,-7\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for _, file := range []string{
		clean, "\uFEFF" + clean, utf16, clean + "Total,1227.5\n", "player,score\nzoë,1.2345E+03\nbo,-7",
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"sep=;\nPlayer;Score\nzoë;1.234,5\nbo;-7",
		"Scores, \"final\n,\n\n SCORE , Country, Player \n\"1,234.50\", AT, zoë \n,,\n\n\u22127,,bo,,\n",
		"player|score\nzoë|1 234,5\nplayer|score\nbo|-7.0\n",
		"\n" + `{"player":"zoë","score":"1234.5","achieved_at":null}` + "\r\n\n" + `{"player":"bo","score":-7,"rank":2}`,
	} {
		entries, err := readFile(file, 1, nil)
		require.NoError(t, err, file)
		assert.Equal(t, "zoë=1234.5 bo=-7", formatEntries(entries), file)
	}
}

// assertReads checks the entries of file if expected starts with "a=", and otherwise its
// error message.
func assertReads(t *testing.T, file string, decimals int, expected string) {
	t.Helper()
	entries, err := readFile(file, decimals, nil)
	if strings.HasPrefix(expected, "a=") {
		require.NoError(t, err, file)
		assert.Equal(t, expected, formatEntries(entries), file)
	} else {
		requireInvalid(t, err, expected)
	}
}

func TestTotalsRowIsDistinguishedFromPlayers(t *testing.T) {
	for rows, expected := range map[string]string{
		"a,1\nb,2\nTotal,3\n,\n":                    "a=1 b=2",
		"a,5\nTotal,5":                              "a=5",
		"a,1\nb,2\nSum,3\nplayer,score\nc,4\nSum,4": "a=1 b=2 c=4",
		"a,1\nb,2\nsum,3\nc,4":                      "a=1 b=2 sum=3 c=4",
		"a,0\nb,0\nsum,0\ntotal,1\nTotal,1":         "a=0 b=0 sum=0 total=1",
		"a,1\nb,2\nTotal,4":                         `line 4 ("Total"): could be a player or a row of totals`,
		"a,0\nb,0\nsum,0":                           "could be a player",
	} {
		assertReads(t, "player,score\n"+rows, 0, expected)
	}
}

func TestMalformedFilesAreRejected(t *testing.T) {
	for file, expected := range map[string]string{
		"amy,1\nbo,2\nplayer,score\nzed,3\n":       `line 1 ("amy"): parses as a score but is above the header, line 3`,
		"name,score\namy,1\nplayer,score\nzed,3\n": `line 2 ("amy"): parses as a score`,
		"player,score,achieved_atamy,1,2027-01-31": "--data-binary",
		`[{"player":"amy","score":1}]`:             "must be JSON lines",
		"player,scoreamy,1":                        "--data-binary",
		"player,score\n7.65612E+16,1":              "7.65612E+16 is a number rounded",
	} {
		assertReads(t, file, 0, expected)
	}
}

func TestGroupAndDecimalSeparatorsAreDistinguished(t *testing.T) {
	for _, c := range []struct {
		separator, cell string
		decimals        int
		expected        string
	}{
		{",", "1,234", 0, "a=1234"}, {";", "1.234", 0, "a=1234"}, {",", "12,34,567", 0, "a=1234567"}, {";", "1'234", 2, "a=1234"},
		{",", "1.234", 3, "a=1.234"}, {";", "1,234", 3, "a=1.234"}, {";", "1.234", 3, "a=1.234"}, {",", "0,125", 3, "a=0.125"},
		{",", "12.000", 0, "could be 12000"}, {"\t", "1.500", 2, "could be 1500"}, {";", "1,000", 0, "could be 1000"},
		{",", "1.23E+08", 0, "rounded by a spreadsheet"}, {",", "1.23456789012E+11", 0, "a=123456789012"}, {",", "12.00", 0, "a=12"},
		{",", "1.5", 0, "more than 0 decimals"}, {",", "1,234", 3, "could be 1234 or a fraction"},
		{",", "1,234,5", 3, "not a number"}, {",", "9.0072E+15", 0, "rounded by a spreadsheet"}, {",", "", 0, "score: is empty"},
	} {
		assertReads(t, fmt.Sprintf("player%[1]sscore\na%[1]s%[2]q", c.separator, c.cell), c.decimals, c.expected)
	}
}

func TestReadParsesTimeFormats(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	read := func(cell string) ([]scores.Entry, error) {
		return readFile(fmt.Sprintf("player,score,Achieved At\na,1,%q", cell), 0, berlin)
	}
	for _, cell := range []string{
		"2027-01-30T23:00:00Z", "2027-01-30 23:00:00+00", "2027-01-30 23:00 UTC", "2027-01-30t18:00:00.000-0500", "1801350000", "1801350000000",
		"2027-01-31", "2027-01-31T00:00", "31.01.2027 00:00", "31/01/2027", "1/31/27 12:00 am", "31 Jan 2027", "January 31, 2027",
	} {
		entries, err := read(cell)
		require.NoError(t, err)
		assert.Equal(t, time.Date(2027, time.January, 30, 23, 0, 0, 0, time.UTC), entries[0].AchievedAt, cell)
	}
	for cell, expected := range map[string]string{
		"01/02/2027": "ambiguous day and month", "46418": "is not a time", "2027-01-31 10:00 PST": "is not a time", "1969-12-31": "between 1970",
	} {
		_, err := read(cell)
		requireInvalid(t, err, expected)
	}
}
