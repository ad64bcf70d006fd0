package leaderboard_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/clock"
	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/storetest"
)

// testdata/layout1.backup was written with the first release's key layout, from
// fixtureStart on. Boards "long" and "short" have 300 and 3 seasons of one minute.
// On "requests", amy, bob, cy and dee posted 10 to 13 in a batch, and dee was erased.
var fixtureStart = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

func runOnFixture(t *testing.T, test func(t *testing.T, s *storetest.Store)) {
	backup, err := os.ReadFile("testdata/layout1.backup")
	require.NoError(t, err)
	now := fixtureStart.Add(6 * time.Hour)
	t.Run("embedded", func(t *testing.T) {
		dir, fake := t.TempDir(), clock.NewFake(now)
		require.NoError(t, embedded.Restore(dir, "backup", bytes.NewReader(backup)))
		s, err := embedded.Open(embedded.Options{Dir: dir, Now: fake.Now, RelaxedSync: true, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
		test(t, &storetest.Store{Store: s, Data: s, Clock: fake})
	})
	for name, openStore := range map[string]func(testing.TB) *storetest.Store{"valkey": storetest.OpenValkey, "cluster": storetest.OpenCluster} {
		t.Run(name, func(t *testing.T) {
			s := openStore(t)
			contents, err := embedded.LoadBackup("backup", bytes.NewReader(backup))
			require.NoError(t, err)
			require.NoError(t, contents.CopyTo(t.Context(), s, func(int64, int64) {}))
			s.Clock.Advance(now.Sub(storetest.StartTime))
			test(t, s)
		})
	}
}

// checkSeasons expects seasons that began one minute apart.
func checkSeasons(t *testing.T, b board, firstStart time.Time, seasonCount int) {
	t.Helper()
	for number := 1; number <= seasonCount; number++ {
		expected := lb.Period{ID: fmt.Sprint("S", number), Kind: lb.Season, Start: firstStart.Add(time.Duration(number-1) * time.Minute)}
		if number < seasonCount {
			expected.End, expected.Closed = expected.Start.Add(time.Minute), true
		}
		require.Equal(t, expected, b.getPage(lb.Query{Period: expected.ID}).Period)
	}
	firstSeason := b.getPage(lb.Query{Period: "S1"})
	assert.Equal(t, "first=1", formatPage(firstSeason))
	periods, _, err := b.ListPeriods(t.Context(), b.name, "", 0)
	require.NoError(t, err)
	assert.Equal(t, firstSeason.Period, periods[len(periods)-1].Period)
	friends, err := b.RankFriends(t.Context(), b.name, []string{"first"}, lb.Query{Period: "S1"})
	require.NoError(t, err)
	assert.Equal(t, firstSeason.Period, friends.Period)
	described, err := b.GetBoard(t.Context(), b.name)
	require.NoError(t, err)
	assert.Equal(t, firstStart, described.CreatedAt)
}

func TestSeasonsOfTheFirstReleaseAreMigrated(t *testing.T) {
	runOnFixture(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		long := board{n, "long"}
		checkSeasons(t, board{n, "short"}, fixtureStart, 3)

		callCount := 0
		recorder.onScript("archive_seasons", func() error {
			if callCount++; callCount > 1 {
				return store.ErrMemoryFull
			}
			return nil
		})
		checkSeasons(t, long, fixtureStart, 300)
		require.Greater(t, len(recorder.dumpKeys(t)["tb:b:{long}:state"]), 6000, "the migration was interrupted")

		recorder.before.Store(nil)
		require.NoError(t, getError(n.GetBoard(t.Context(), "long")))
		assert.Less(t, len(recorder.dumpKeys(t)["tb:b:{long}:state"]), 500)
		checkSeasons(t, long, fixtureStart, 300)
		assert.Equal(t, "last=2", long.formatPeriod(""))
		require.NoError(t, getError(n.StartSeason(t.Context(), "long", "S300")))
		assert.Equal(t, "S301", long.postScores("next=1").Period)
	})
}

func TestIdempotencyRecordsOfTheFirstRelease(t *testing.T) {
	runOnFixture(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := board{n, "requests"}
		var posts []lb.Post
		for i, player := range []string{"amy", "bob", "cy", "dee"} {
			posts = append(posts, lb.Post{Player: player, Score: lb.Points(int64(10 + i)), RequestID: "match/" + player})
		}
		first := b.mustPost(posts[1])
		assert.Equal(t, []lb.Outcome{{Period: "all", Score: lb.Points(11), Rank: 1, Position: 1, Changed: true, Total: 2}}, first)
		require.NoError(t, n.ErasePlayer(t.Context(), "amy"))
		require.NoError(t, n.ErasePlayer(t.Context(), "cy"))
		b.postScores("cy=1")

		for range 2 {
			results, err := n.PostBatch(t.Context(), "requests", posts)
			require.NoError(t, err)
			assert.Equal(t, lb.BatchResult{Outcomes: first}, results[1])
			for _, i := range []int{0, 2, 3} {
				requireError(t, results[i].Err, lb.ErrRequestIDReused, "erased")
				assert.Empty(t, results[i].Outcomes)
			}
		}
		assert.Equal(t, "bob=11 cy=1", b.formatPeriod(""))
		assert.Equal(t, 1, bytes.Count(fmt.Append(nil, recorder.dumpKeys(t)), []byte(`all\n`)), "only bob's reply is stored")
	})
}

func TestPendingJobsOfTheFirstReleaseRun(t *testing.T) {
	addScript := store.NewScript("add", "#!lua", "return redis.call('ZADD', KEYS[1], 1, 'tidy:level:1', 2, 'ban:cheat')")
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("level:1", lb.Definition{Periods: []lb.Kind{lb.Day}, KeepPeriods: 1})
		b.postScores("expired=1")
		s.Clock.Advance(72 * time.Hour)
		staleNode := board{newNode(t, s), b.name}
		staleNode.Close()
		require.NoError(t, n.BanPlayer(t.Context(), "cheat"))
		staleNode.postScores("cheat=9 fair=1")

		require.NoError(t, getError(s.Run(t.Context(), store.Call{Script: addScript, Keys: []string{"tb:i:{boards}:chores"}})))
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Equal(t, "fair=1", b.formatPeriod(""))
		assert.NotRegexp(t, "expired|ban:cheat", fmt.Sprint(recorder.dumpKeys(t)))
	})
}
