package leaderboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestErasureDeletesAllPlayerData(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{Ranking: lb.Dense, Periods: []lb.Kind{lb.All, lb.Hour}})
		b.postScores("second=2 third=1")
		for hour := range 3 {
			b.mustPost(lb.Post{Player: "secret", Score: lb.Points(3), Metadata: `"secret"`, RequestID: fmt.Sprint("secret", hour)})
			s.Clock.Advance(time.Hour)
		}
		n.defineBoard("half-deleted", lb.Definition{}).postScores("secret=1")
		recorder.onScript("purge_periods", func() error { return store.ErrUnavailable })
		require.Error(t, n.Delete(t.Context(), "half-deleted"))
		recorder.before.Store(nil)
		require.NoError(t, n.SetProfile(t.Context(), "secret", `{"name":"secret"}`))
		require.NoError(t, n.BanPlayer(t.Context(), "secret"))
		require.Contains(t, fmt.Sprint(recorder.dumpKeys(t)), "secret")

		snapshots := 0
		eraser, err := lb.Open(t.Context(), recorder, lb.Options{Erased: func() { snapshots++ }})
		require.NoError(t, err)
		defer eraser.Close()
		for range 2 {
			require.NoError(t, eraser.ErasePlayer(t.Context(), "secret"))
		}
		assert.Equal(t, 2, snapshots)
		assert.NotContains(t, fmt.Sprint(recorder.dumpKeys(t)), "secret")
		for _, period := range []string{"all", "hour-3"} {
			assert.Equal(t, []int{1, 2}, getRanks(b.getPage(lb.Query{Period: period})))
		}
		account, err := n.GetAccount(t.Context(), "secret")
		require.NoError(t, err)
		assert.Zero(t, account)
	})
}

func TestErasureCoversConcurrentlyDeletedBoard(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		n.defineBoard("b", lb.Definition{}).postScores("secret=1")
		deleter, interrupted := newRecordedNode(t, s)
		interrupted.onScript("purge_periods", func() error { return store.ErrUnavailable })
		recorder.onScript("remove", func() error {
			assert.ErrorIs(t, deleter.Delete(t.Context(), "b"), store.ErrUnavailable)
			return nil
		})
		require.NoError(t, n.ErasePlayer(t.Context(), "secret"))
		assert.NotContains(t, fmt.Sprint(recorder.dumpKeys(t)), "secret")
	})
}

func TestBanRemovesOpenScoresAndRejectsPosts(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{Periods: []lb.Kind{lb.All, lb.Day}})
		b.postScores("cheat=99 fair=1")
		n.store.Clock.Advance(24 * time.Hour)
		b.postScores("cheat=99")

		staleNode := board{newNode(t, n.store), "b"}
		staleNode.Close() // Simulates a node with a stale ban list.
		require.NoError(t, n.BanPlayer(t.Context(), "cheat"))
		requireError(t, getError(b.tryPost(lb.Post{Player: "cheat", Score: lb.Points(1)})), lb.ErrPlayerBanned, "banned")
		assert.Equal(t, "fair=1", b.formatPeriod("all"))
		assert.Empty(t, b.formatPeriod("day"))
		assert.Equal(t, "cheat=99 fair=1", b.formatPeriod("day-1"))

		staleNode.postScores("cheat=99")
		n.store.Clock.Advance(10 * time.Second)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Equal(t, "fair=1", b.formatPeriod("all"))

		require.NoError(t, n.BanPlayer(t.Context(), "cheat"))
		require.NoError(t, n.UnbanPlayer(t.Context(), "cheat"))
		b.postScores("cheat=2")
		n.store.Clock.Advance(10 * time.Second)
		require.NoError(t, n.RunDueJobs(t.Context()))
		assert.Equal(t, "cheat=2 fair=1", b.formatPeriod("all"))
	})
}

func TestNodeWithStaleBanListCompletesBanJob(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		n.defineBoard("b", lb.Definition{})
		staleNode := board{newNode(t, n.store), "b"}
		staleNode.Close()
		require.NoError(t, n.BanPlayer(t.Context(), "cheat"))
		staleNode.postScores("cheat=99")
		n.store.Clock.Advance(10 * time.Second)
		require.NoError(t, staleNode.RunDueJobs(t.Context()))
		assert.Empty(t, staleNode.formatPeriod(""))
	})
}

func TestUnbanDuringEnforcementKeepsNewScore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		n, recorder := newRecordedNode(t, s)
		b := n.defineBoard("b", lb.Definition{})
		recorder.onScript("command", func() error { // As the ban lists the boards.
			err := n.UnbanPlayer(t.Context(), "amy")
			b.postScores("amy=1")
			return err
		})
		require.NoError(t, n.BanPlayer(t.Context(), "amy"))
		assert.Equal(t, "amy=1", b.formatPeriod(""))
	})
}

func TestProfilesAreIncludedOnRequest(t *testing.T) {
	forEachStore(t, func(t *testing.T, n *node) {
		b := n.defineBoard("b", lb.Definition{})
		b.postScores("a=2 b=1")
		require.NoError(t, n.SetProfile(t.Context(), "b", `{"name": "Bo"}`))
		requireError(t, n.SetProfile(t.Context(), "b", `"Bo"`), lb.ErrInvalidRequest, "must be an object")

		profiles := func(q lb.Query) []string {
			return mapEntries(b.getPage(q), func(e lb.Entry) string { return e.Profile })
		}
		assert.Equal(t, []string{"", `{"name":"Bo"}`}, profiles(lb.Query{Profiles: true}))
		assert.Equal(t, []string{"", ""}, profiles(lb.Query{}))
		require.NoError(t, n.SetProfile(t.Context(), "b", "null"))
		assert.Equal(t, []string{"", ""}, profiles(lb.Query{Profiles: true}))
	})
}
