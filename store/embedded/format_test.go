package embedded_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/valkey"
)

var writeFixture = flag.Bool("write-fixture", false, "save the sample in today's format; never do so over a released one")

// sampleTime is far enough ahead that a real server keeps the sample's keys.
var sampleTime = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

func openAtSampleTime(t *testing.T, dir string) *embedded.Store {
	return openStore(t, embedded.Options{Dir: dir, Now: clock.NewFake(sampleTime).Now})
}

var longValue = strings.Repeat("x", 300<<10)

// writeSample uses every kind of effect, before and after a snapshot.
func writeSample(t *testing.T, s *embedded.Store) {
	limiter, boards := openServices(t, s)
	var policy limits.Policy
	decodeJSON(t, `{"limits":[{"limit":10,"window":"1h"}]}`, &policy)
	_, err := limiter.PutPolicy(t.Context(), "api", policy)
	require.NoError(t, err)
	_, _, err = boards.Define(t.Context(), "arena", leaderboard.Definition{})
	require.NoError(t, err)

	for db, player := range []string{"amy", "bob"} {
		_, err = limiter.Allow(t.Context(), limits.Check{Key: "user", Policy: "api", Cost: 2})
		require.NoError(t, err)
		_, err = boards.Post(t.Context(), "arena", leaderboard.Post{Player: player, Score: newScore(t, 10+db)})
		require.NoError(t, err)
		for _, line := range []string{
			"SET junk 1", "FLUSHDB", "SET gone 1", "DEL gone",
			"SET old hello PX 5000", "APPEND old !", "RENAME old string",
			"HSET hash a 1 b 2 LONG 3", "HDEL hash b", "PEXPIRE hash 7000",
			"SADD set a b LONG", "SREM set b",
			"ZADD sorted -inf a 2 b 0.1 LONG", "ZREM sorted b",
			"RPUSH list a b c LONG", "LSET list 1 B", "LPOP list",
		} {
			runUserCommand(t, s, db, strings.Fields(strings.ReplaceAll(line, "LONG", longValue))...)
		}
		if db == 0 {
			require.NoError(t, s.Snapshot(t.Context()))
		}
	}
	runUserCommand(t, s, 0, "SWAPDB", "1", "2")
}

type backend interface {
	store.Store
	store.Data
}

func checkSample(t *testing.T, s backend) {
	for _, db := range []int{0, 2} {
		for line, expected := range map[string]string{
			"DBSIZE":                        "5",
			"GET string":                    "hello!",
			"PEXPIRETIME string":            strconv.FormatInt(sampleTime.UnixMilli()+5000, 10),
			"PEXPIRETIME hash":              strconv.FormatInt(sampleTime.UnixMilli()+7000, 10),
			"HMGET hash a b LONG":           "1  3",
			"SMISMEMBER set a b LONG":       "1 0 1",
			"ZRANGE sorted 0 -1 WITHSCORES": "a -inf LONG 0.1",
			"LRANGE list 0 -1":              "B c LONG",
		} {
			if line == "DBSIZE" && db == 0 {
				continue // On Valkey it counts the service's keys too.
			}
			actual := runUserCommand(t, s, db, strings.Fields(strings.ReplaceAll(line, "LONG", longValue))...)
			assert.Equal(t, expected, strings.ReplaceAll(flattenReply(actual), longValue, "LONG"), "%s in database %d", line, db)
		}
	}

	limiter, boards := openServices(t, s)
	decision, err := limiter.Allow(t.Context(), limits.Check{Key: "user", Policy: "api", Cost: 1})
	require.NoError(t, err)
	assert.EqualValues(t, 5, decision.Remaining)
	outcomes, err := boards.Post(t.Context(), "arena", leaderboard.Post{Player: "amy", Score: newScore(t, 3)})
	require.NoError(t, err)
	assert.Equal(t, leaderboard.Outcome{Period: "all", Score: newScore(t, 10), Rank: 2, Position: 2, PreviousRank: 2, Total: 2}, outcomes[0])
}

func createBackup(t *testing.T, s *embedded.Store) []byte {
	backup, err := s.Backup()
	require.NoError(t, err)
	defer backup.Close()
	var out bytes.Buffer
	_, err = backup.WriteTo(&out)
	require.NoError(t, err)
	return out.Bytes()
}

// saveSample fills a directory with a data directory and its backup.
func saveSample(t *testing.T) string {
	root := t.TempDir()
	s := openAtSampleTime(t, filepath.Join(root, "data"))
	writeSample(t, s)
	require.NoError(t, os.WriteFile(filepath.Join(root, "backup"), createBackup(t, s), 0o600))
	require.NoError(t, s.Close())
	return root
}

func checkSaved(t *testing.T, root string) {
	checkSample(t, openAtSampleTime(t, filepath.Join(root, "data")))

	backup, err := os.ReadFile(filepath.Join(root, "backup"))
	require.NoError(t, err)
	restored := t.TempDir()
	require.NoError(t, embedded.Restore(restored, "backup", bytes.NewReader(backup)))
	require.ErrorIs(t, embedded.Restore(restored, "backup", bytes.NewReader(backup)), journal.ErrNotEmpty)
	checkSample(t, openAtSampleTime(t, restored))
}

func TestCurrentFormatRoundTrips(t *testing.T) {
	root := saveSample(t)
	if *writeFixture {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		require.NoError(t, w.AddFS(os.DirFS(root)))
		require.NoError(t, w.Close())
		require.NoError(t, os.WriteFile("testdata/format"+strconv.Itoa(journal.Version)+".zip", archive.Bytes(), 0o644))
	}
	checkSaved(t, root)
}

func TestEveryFormatStillOpens(t *testing.T) {
	for version := 1; version <= journal.Version; version++ {
		archive, err := zip.OpenReader("testdata/format" + strconv.Itoa(version) + ".zip")
		require.NoError(t, err)
		defer archive.Close()
		root := t.TempDir()
		require.NoError(t, os.CopyFS(root, archive))
		checkSaved(t, root)
	}
}

func TestCopyToValkey(t *testing.T) {
	target, err := valkey.Open(t.Context(), "redis://"+testbed.StartValkey(t).Addr, valkey.Options{Logger: discardLogger})
	require.NoError(t, err)
	defer target.Close()
	s := openAtSampleTime(t, t.TempDir())
	writeSample(t, s)
	var done, total int64
	copyAll := func() error {
		contents, err := embedded.LoadBackup("backup", bytes.NewReader(createBackup(t, s)))
		require.NoError(t, err)
		return contents.CopyTo(t.Context(), target, func(d, n int64) { done, total = d, n })
	}

	runUserCommand(t, s, 0, "SET", "tb:mine", "1")
	require.ErrorContains(t, copyAll(), `"tb:mine" would clash`)
	runUserCommand(t, s, 0, "DEL", "tb:mine")
	require.NoError(t, copyAll())
	assert.Positive(t, done)
	assert.Equal(t, total, done)
	require.ErrorIs(t, copyAll(), journal.ErrNotEmpty)
	checkSample(t, target)
}

func TestEphemeralStoreHasNoBackup(t *testing.T) {
	_, err := openStore(t, embedded.Options{}).Backup()
	assert.ErrorIs(t, err, embedded.ErrEphemeral)
}
