package leaderboard_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestCompiledScriptsAgreeWithLua(t *testing.T) {
	s, ctx := storetest.OpenDifferential(t), t.Context()
	n := newNode(t, &storetest.Store{Store: s, Data: s, Clock: s.Clock})
	for seed := range 9 {
		h := newHistory(n, seed)
		h.applyRandomOperations(60)
		h.checkAllPeriods()
	}

	b := n.defineBoard("sums", lb.Definition{Operator: lb.Add, Periods: []lb.Kind{lb.All, lb.Season}})
	for _, elapsed := range []time.Duration{0, time.Hour, 25 * time.Hour} {
		s.Clock.Advance(elapsed)
		b.mustPost(lb.Post{Player: "amy", Score: lb.Points(math.MinInt64 / 4), RequestID: "first"})
		b.mustPost(lb.Post{Player: "amy", Score: lb.Points(1), RequestID: elapsed.String()})
	}
	b.mustPost(lb.Post{Player: "bob", Score: lb.Points(math.MaxInt64)})
	assert.ErrorIs(t, getError(b.tryPost(lb.Post{Player: "bob", Score: lb.Points(1)})), lb.ErrInvalidRequest)
	for range 34 {
		require.NoError(t, getError(n.StartSeason(ctx, b.name, "")))
	}
	_, _, err := n.ListPeriods(ctx, b.name, "", 10)
	require.NoError(t, err)
	require.NoError(t, n.DeletePeriod(ctx, b.name, "S1"))
	require.NoError(t, n.ErasePlayer(ctx, "amy"))
	require.NoError(t, n.Delete(ctx, b.name))
	require.NoError(t, n.RunDueJobs(ctx))

	setUp := store.NewScript("set_up", "#!lua", "redis.call('SET', KEYS[1], 'record') return redis.call('HSET', KEYS[2], 'amy', ARGV[1])")
	keys, timestamp := []string{"tb:b:{inline}:record", "tb:b:{inline}:players"}, "\x06\x00\x00\x00\x00\x00\x05"
	for erasureTime, expected := range map[string]int64{"": 1, "\x06\x00\x00\x00\x00\x00\x06": 1, timestamp: 0} {
		require.NoError(t, getError(s.Run(ctx, store.Call{Script: setUp, Keys: keys, Args: []string{"12345678" + timestamp}})))
		result, err := s.Run(ctx, store.Call{Script: lua.CheckInlineRecord, Keys: keys, Args: []string{"amy", erasureTime}})
		require.NoError(t, err)
		assert.Equal(t, expected, result.Int)
	}
	s.RequireAllScriptsCompared("lua")
}
