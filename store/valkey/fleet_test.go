package valkey_test

import (
	"cmp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
)

// serviceNode is one node of a fleet, without listeners.
type serviceNode struct {
	store   store.Store
	limiter *limits.Limiter
	boards  *leaderboard.Service
}

func startFleet(t *testing.T, url string) []serviceNode {
	fleet := make([]serviceNode, 3)
	for i := range fleet {
		node := &fleet[i]
		node.store = openStore(t, url)
		testbed.WaitUntil(t, func() (err error) {
			node.limiter, err = limits.New(t.Context(), node.store, limits.Options{})
			return err
		})
		t.Cleanup(node.limiter.Close)
		testbed.WaitUntil(t, func() (err error) {
			node.boards, err = leaderboard.Open(t.Context(), node.store, leaderboard.Options{Logger: quietOptions.Logger})
			return err
		})
		t.Cleanup(node.boards.Close)
	}
	return fleet
}

func TestThreeNodesAdmitExactlyTheLimit(t *testing.T) {
	t.Parallel()
	const limit, callers, callsEach = 100, 30, 10
	for name, url := range map[string]string{"one server": testbed.StartValkey(t).URL(), "cluster": testbed.StartValkeyCluster(t, 0).URL()} {
		fleet := startFleet(t, url)
		for _, algorithm := range []limits.Algorithm{
			limits.SlidingWindow, limits.SlidingCounter, limits.TokenBucket, limits.FixedWindow, limits.Concurrency,
		} {
			check := limits.Check{Key: "shared", Limit: limits.Limit{Limit: limit, Window: limits.MaxWindow, Algorithm: algorithm}}
			var admitted atomic.Int64
			var all sync.WaitGroup
			for caller := range callers {
				all.Go(func() {
					for range callsEach {
						decision, err := fleet[caller%len(fleet)].limiter.Allow(t.Context(), check)
						if assert.NoError(t, err) && decision.Allowed {
							admitted.Add(1)
						}
					}
				})
			}
			all.Wait()
			assert.EqualValues(t, limit, admitted.Load(), "%s on %s", algorithm, name)
		}
	}
}

func TestDefinitionsReachEveryNode(t *testing.T) {
	t.Parallel()
	ctx, fleet := t.Context(), startFleet(t, testbed.StartValkey(t).URL())
	_, err := fleet[0].limiter.PutPolicy(ctx, "api", limits.Policy{Limits: []limits.Limit{{Limit: 1_000_000, Window: limits.MaxWindow, Algorithm: limits.FixedWindow}}})
	require.NoError(t, err)
	_, err = fleet[0].limiter.PutOverride(ctx, "api", "eve", limits.Override{Blocked: true}, 0)
	require.NoError(t, err)
	_, _, err = fleet[0].boards.Define(ctx, "arena", leaderboard.Definition{})
	require.NoError(t, err)
	require.NoError(t, fleet[0].boards.BanPlayer(ctx, "eve"))

	for _, node := range fleet[1:] {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			decision, err := node.limiter.Allow(ctx, limits.Check{Key: "eve", Policy: "api"})
			require.NoError(t, err)
			assert.True(t, decision.Blocked)
			_, err = node.boards.Post(ctx, "arena", leaderboard.Post{Player: "eve", Score: leaderboard.Points(1)})
			assert.ErrorIs(t, err, apierror.Forbidden)
		}, testbed.WaitTimeout, 20*time.Millisecond)
	}
}

func TestConcurrentSweepsKeepARecreatedBoard(t *testing.T) {
	t.Parallel()
	server := testbed.StartValkey(t)
	ctx, fleet := t.Context(), startFleet(t, server.URL())
	var keysAtFirst string
	for round := range int64(20) {
		var sweepers sync.WaitGroup
		for _, node := range fleet {
			sweepers.Go(func() { assert.NoError(t, node.boards.RunDueJobs(ctx)) })
		}
		boards := fleet[round%3].boards
		_, _, err := boards.Define(ctx, "arena", leaderboard.Definition{Operator: leaderboard.Add})
		require.NoError(t, err)
		_, err = boards.Post(ctx, "arena", leaderboard.Post{Player: "amy", Score: leaderboard.Points(round)})
		require.NoError(t, err)
		sweepers.Wait()

		standing, err := fleet[0].boards.GetStanding(ctx, "arena", "amy", leaderboard.Query{})
		require.NoError(t, err)
		assert.Equal(t, strconv.FormatInt(round, 10), standing.Score.String())
		require.NoError(t, boards.RunDueJobs(ctx))
		keysAtFirst = cmp.Or(keysAtFirst, server.Do(t, "DBSIZE"))
		assert.Equal(t, keysAtFirst, server.Do(t, "DBSIZE"), "round %d", round)
		require.NoError(t, boards.Delete(ctx, "arena"))
	}
}
