package leaderboard_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/clock"
	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/storetest"
)

// durableNode is a node on a data directory.
type durableNode struct {
	node
	options embedded.Options
	disk    *embedded.Store
}

func newDurableNode(t *testing.T) *durableNode {
	fake := clock.NewFake(storetest.StartTime)
	n := &durableNode{
		t: t, store: &storetest.Store{Clock: fake},
		options: embedded.Options{Dir: t.TempDir(), Now: fake.Now, RelaxedSync: true, Logger: slog.New(slog.DiscardHandler)},
	}
	n.openService()
	t.Cleanup(n.closeService)
	return n
}

func (n *durableNode) openService() {
	var err error
	n.disk, err = embedded.Open(n.options)
	require.NoError(n.t, err)
	n.Service, err = lb.Open(n.t.Context(), n.disk, lb.Options{})
	require.NoError(n.t, err)
}

func (n *durableNode) closeService() {
	n.Close()
	require.NoError(n.t, n.disk.Close())
}

func (n *durableNode) restartService() { n.closeService(); n.openService() }

func TestRandomHistoriesPersistAcrossRestarts(t *testing.T) {
	for seed := 9; seed < 18; seed++ {
		n := newDurableNode(t)
		h := newHistory(&n.node, seed)
		for round := range 3 {
			h.applyRandomOperations(60)
			if round == 1 {
				require.NoError(t, n.disk.Snapshot(t.Context()))
				h.applyRandomOperations(20)
			}
			n.restartService()
			h.checkAllPeriods()
		}
	}
}

func TestRequestsAndBansPersistAcrossRestart(t *testing.T) {
	n := newDurableNode(t)
	b := n.defineBoard("b", lb.Definition{Operator: lb.Add})
	post := lb.Post{Player: "a", Score: lb.Points(10), RequestID: "match-1"}
	first := b.mustPost(post)
	require.NoError(t, n.BanPlayer(t.Context(), "cheat"))

	n.restartService()
	assert.Equal(t, first, b.mustPost(post))
	assert.Equal(t, "a=10", b.formatPeriod(""))
	assert.ErrorIs(t, getError(b.tryPost(lb.Post{Player: "cheat", Score: post.Score})), lb.ErrPlayerBanned)
}
