package scripting_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/scripting"
	"github.com/tollboard/tollboard/server/respapi"
)

// connectClient serves an engine over RESP3 and connects to it.
func connectClient(t *testing.T) (*redis.Client, *clock.Fake) {
	now := clock.NewFake(time.Date(2026, 3, 1, 12, 0, 0, 123456000, time.UTC))
	e := engine.New(now.Now)
	scripting.New(e, longTimeoutOptions)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- respapi.Serve(ctx, listener, respapi.Options{Engine: e}) }()
	client := redis.NewClient(&redis.Options{Addr: listener.Addr().String(), ReadTimeout: testbed.WaitTimeout})
	t.Cleanup(func() {
		client.Close()
		stop()
		assert.NoError(t, <-served)
	})
	return client, now
}

func TestRedisRate(t *testing.T) {
	client, now := connectClient(t)
	limiter, limit := redis_rate.NewLimiter(client), redis_rate.PerMinute(3)
	allow := func() *redis_rate.Result {
		result, err := limiter.Allow(t.Context(), "user", limit)
		require.NoError(t, err)
		return result
	}
	for remaining := 2; remaining >= 0; remaining-- {
		result := allow()
		assert.Equal(t, []int{1, remaining}, []int{result.Allowed, result.Remaining})
	}
	denied := allow()
	assert.Zero(t, denied.Allowed)
	assert.InDelta(t, 20, denied.RetryAfter.Seconds(), 0.001)

	now.Advance(41 * time.Second)
	some, err := limiter.AllowAtMost(t.Context(), "user", limit, 5)
	require.NoError(t, err)
	assert.Equal(t, 2, some.Allowed)
}

func TestRedsync(t *testing.T) {
	client, now := connectClient(t)
	locks := redsync.New(goredis.NewPool(client))
	options := []redsync.Option{redsync.WithExpiry(time.Hour), redsync.WithTries(1)}
	first, second := locks.NewMutex("job", options...), locks.NewMutex("job", options...)

	require.NoError(t, first.Lock())
	assert.Error(t, second.Lock())
	now.Advance(50 * time.Minute)
	extended, err := first.Extend()
	assert.True(t, extended, err)
	now.Advance(50 * time.Minute)
	assert.Error(t, second.Lock())
	released, err := first.Unlock()
	assert.True(t, released, err)
	assert.NoError(t, second.Lock())
}

func TestRepliesInRESP3(t *testing.T) {
	client, _ := connectClient(t)
	actual, err := client.Eval(t.Context(), "redis.setresp(3) return {true, {double = 1.5}, {map = {k = 1}}, {set = {m = true}}}", nil).Result()
	require.NoError(t, err)
	assert.Equal(t, []any{true, 1.5, map[any]any{"k": int64(1)}, []any{"m"}}, actual)
}
