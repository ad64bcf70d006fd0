//go:build unix

package product_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

func TestImportSendsAFileInParts(t *testing.T) {
	n := startNode(t, "--token", "a-secret-of-some-length")
	const token, board = "a-secret-of-some-length", "/leaderboards/race"
	n.requireStatus(201, token, "PUT "+board, `{"periods":["all","day"]}`)
	file := []byte("Player;Score;Team;Metadata\n")
	const rows = 2500
	for i := range rows {
		file = fmt.Appendf(file, "p%d;7;red;1%02000d\n", rows-i, 0)
	}
	require.Greater(t, len(file), 4<<20, "the file must exceed the size of one request")
	importFile := func(text string) (string, string, error) {
		return runCommand(t, "import", "race", writeFile(t, t.TempDir(), "scores.csv", text), "--period", "2020-01-01", "--url", n.URL, "--token", token)
	}

	_, _, err := importFile(string(file) + "last;seven\n")
	require.ErrorContains(t, err, `nothing was imported: line 2502 ("last")`)
	assert.Contains(t, n.requireStatus(200, token, "GET "+board+"/scores?period=2020-01-01", ""), `"total":0`)

	stdout, stderr, err := importFile(string(file))
	require.NoError(t, err)
	assert.Equal(t, "imported 2500 players into race, period 2020-01-01\n", stdout)
	assert.Equal(t, `ignoring the columns ["Team"]`+"\n", stderr)
	assert.Contains(t, n.requireStatus(200, token, "GET "+board+"/players/p1?period=2020-01-01", ""), `"rank":1,"position":2500`)
}

func TestImportCopiesASortedSet(t *testing.T) {
	redis, n := testbed.StartValkey(t), startNode(t)
	redis.Do(t, "EVAL", "for i = 1, 2500 do redis.call('ZADD', KEYS[1], i, 'p' .. i) end", "1", "old")
	redis.Do(t, "ZADD", "old", "0.1", "tenth", "0.30000000000000004", "drifted", "72057594037927936", "huge")
	n.requireStatus(201, "", "PUT /leaderboards/arena", `{"decimals":1}`)
	importSortedSet := func(flags ...string) error {
		_, _, err := runCommand(t, append([]string{"import", "arena", redis.URL(), "--url", n.URL}, flags...)...)
		return err
	}
	require.ErrorContains(t, importSortedSet(), "--key")
	require.ErrorContains(t, importSortedSet("--key", "none"), "no such key")
	require.ErrorContains(t, importSortedSet("--key", "old"), `("drifted"): score: 0.30000000000000004 has more than 1 decimals`)

	require.NoError(t, importSortedSet("--key", "old", "--round"))
	assert.Contains(t, n.requireStatus(200, "", "GET /leaderboards/arena/players/drifted", ""), `"score":0.3,"rank":2502`)
	assert.Contains(t, n.requireStatus(200, "", "GET /leaderboards/arena/players/huge", ""), `"score":72057594037927936.0,"rank":1`)
}

func TestImportWithoutATemporaryDirectory(t *testing.T) {
	n := startNode(t)
	n.requireStatus(201, "", "PUT /leaderboards/arena", `{}`)
	missing := filepath.Join(t.TempDir(), "missing")

	t.Run("standard input", func(t *testing.T) {
		t.Setenv("TMPDIR", missing)
		command := newCommand(t, "import", "arena", "-", "--url", n.URL)
		command.Stdin = strings.NewReader("player,score\namy,3\n")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, n.requireStatus(200, "", "GET /leaderboards/arena/players/amy", ""), `"score":3`)
	})
	t.Run("Redis", func(t *testing.T) {
		redis := testbed.StartValkey(t)
		redis.Do(t, "ZADD", "old", "5", "bob")
		t.Setenv("TMPDIR", missing)
		_, _, err := runCommand(t, "import", "arena", redis.URL(), "--key", "old", "--url", n.URL)
		require.NoError(t, err)
		assert.Contains(t, n.requireStatus(200, "", "GET /leaderboards/arena/players/bob", ""), `"score":5`)
	})
}
