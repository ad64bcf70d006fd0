package valkey_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/valkey"
)

var (
	incrementScript = store.NewScript("increment", "#!lua", "return redis.call('INCR', KEYS[1])")
	doubleScript    = store.NewScript("double", "#!lua", "return redis.call('INCRBY', KEYS[1], redis.call('GET', KEYS[1]))")
	readScript      = store.NewScript("read", "#!lua flags=no-writes", "return tonumber(redis.call('GET', KEYS[1]))")

	quietOptions = valkey.Options{Logger: slog.New(slog.DiscardHandler)}
)

func newCall(script *store.Script, key string) store.Call {
	return store.Call{Script: script, Keys: []string{key}}
}

// openStore connects with a long timeout, unless the URL has one.
func openStore(t *testing.T, url string) *valkey.Store {
	t.Helper()
	var s *valkey.Store
	if !strings.Contains(url, "timeout=") {
		url = withOption(url, "timeout=60s")
	}
	testbed.WaitUntil(t, func() (err error) {
		s, err = valkey.Open(t.Context(), url, quietOptions)
		return err
	})
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func withOption(url, option string) string {
	if strings.Contains(url, "?") {
		return url + "&" + option
	}
	return url + "?" + option
}

func getOpenError(t *testing.T, url string) string {
	t.Helper()
	_, err := valkey.Open(t.Context(), withOption(url, "timeout=60s"), quietOptions)
	require.Error(t, err)
	return err.Error()
}

func runCall(t *testing.T, s *valkey.Store, c store.Call) int64 {
	t.Helper()
	response, err := s.Run(t.Context(), c)
	require.NoError(t, err)
	return response.Int
}

// runUntilSuccess repeats a call until it succeeds.
func runUntilSuccess(t *testing.T, s *valkey.Store, c store.Call) int64 {
	t.Helper()
	var response reply.Value
	testbed.WaitUntil(t, func() (err error) {
		response, err = s.Run(t.Context(), c)
		return err
	})
	return response.Int
}

func runUserCommand(t *testing.T, s *valkey.Store, args ...string) reply.Value {
	t.Helper()
	replies, err := s.Do(t.Context(), store.Batch{Commands: [][]string{args}, Admin: true})
	require.NoError(t, err)
	return replies[0]
}
