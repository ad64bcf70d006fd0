//go:build unix

package product_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/testbed"
)

func TestScriptedLimiterIsExactUnderLoad(t *testing.T) {
	const script = `redis.call('zremrangeByScore', KEYS[1], 0, ARGV[1])
		if redis.call('zcard', KEYS[1]) >= tonumber(ARGV[3]) then return 1 end
		redis.call('zadd', KEYS[1], ARGV[2], ARGV[4])
		return 0`
	n := startNode(t)
	var allowedCount, deniedCount atomic.Int64
	var callers sync.WaitGroup
	for caller := range 100 {
		callers.Go(func() {
			for call := range 3 {
				body := fmt.Sprintf(`{"script":%q,"keys":["hits"],"args":["1000","2000","120","%d-%d"]}`, script, caller, call)
				switch _, responseBody := n.sendRequest("", "POST /eval", body); strings.TrimSpace(responseBody) {
				case `{"result":0}`:
					allowedCount.Add(1)
				case `{"result":1}`:
					deniedCount.Add(1)
				}
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 120, allowedCount.Load())
	assert.EqualValues(t, 180, deniedCount.Load())
}

func TestReload(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeConfig := func(limit int, token, board string) string {
		return writeFile(t, dir, "tollboard.yaml", fmt.Sprintf(
			"policies: {api: {limits: [{limit: %d, window: 1h}]}}\ntokens: [{name: app, sha256: %q, scopes: [admin]}]\nleaderboards: {arena: %s}",
			limit, auth.HashSecret(token), board))
	}
	const limitRequest = `{"key":"amy","policy":"api"}`
	n := startNode(t, "--config", writeConfig(1, "first-secret", "{}"), "--resp=0", "--log-level=debug")
	n.requireStatus(200, "first-secret", "POST /limit", limitRequest)
	n.requireStatus(429, "first-secret", "POST /limit", limitRequest)
	n.requireStatus(200, "first-secret", "POST /leaderboards/arena/scores", `{"player":"amy","score":1}`)
	client := redis.NewClient(&redis.Options{Addr: n.RESP, Password: "first-secret"})
	defer client.Close()
	require.NoError(t, client.Ping(t.Context()).Err())

	writeConfig(-1, "second-secret", "{}")
	n.waitForLog("line 1: policies.api.limits[0].limit")
	n.requireStatus(429, "first-secret", "POST /limit", limitRequest)
	assert.Contains(t, n.requireStatus(200, "first-secret", "GET /metrics", ""), "tollboard_config_last_reload_successful 0")

	// A board that cannot change must not delay the revocation of a token.
	writeConfig(3, "second-secret", "{order: asc}")
	n.waitForLog(`leaderboard \"arena\"`)
	n.requireStatus(401, "first-secret", "POST /limit", limitRequest)
	assert.Contains(t, n.requireStatus(200, "second-secret", "POST /limit", limitRequest), `"remaining":1`, "usage is kept")
	assert.ErrorContains(t, client.Ping(t.Context()).Err(), "NOAUTH")

	writeFile(t, dir, "tollboard.yaml", "{tokens: []}")
	n.waitForLog(`"msg":"reloaded"`)
	n.requireStatus(401, "", "POST /limit", limitRequest)
	assert.NotContains(t, n.log.String(), "-secret")
}

func TestRESPConnectionLimit(t *testing.T) {
	n := startNode(t, "--resp=0", "--max-connections=1")
	first, second := redis.NewClient(&redis.Options{Addr: n.RESP}), redis.NewClient(&redis.Options{Addr: n.RESP, MaxRetries: -1})
	defer first.Close()
	defer second.Close()
	require.NoError(t, first.Ping(t.Context()).Err())
	assert.Error(t, second.Ping(t.Context()).Err())
	first.Close()
	assert.Eventually(t, func() bool { return second.Ping(t.Context()).Err() == nil }, testbed.WaitTimeout, time.Millisecond)
}

func TestNodesShareLimitsAndSurviveAStoreOutage(t *testing.T) {
	t.Parallel()
	valkey := testbed.StartValkey(t)
	storeFlag := "--store=redis://" + valkey.Addr
	a, b := startNode(t, storeFlag), startNode(t, storeFlag)
	const limitRequest = `{"key":"amy","limit":1,"window":"1h"}`
	a.requireStatus(200, "", "POST /limit", limitRequest)
	b.requireStatus(429, "", "POST /limit", limitRequest)

	valkey.Kill(t)
	a.waitForLog("the store is unavailable")
	assert.Contains(t, a.requireStatus(200, "", "GET /readyz", ""), "degraded")
	assert.Contains(t, a.requireStatus(429, "", "POST /limit", limitRequest), "degraded", "the last known usage must still count")
	metrics := a.requireStatus(200, "", "GET /metrics", "")
	assert.Contains(t, metrics, "tollboard_store_healthy 0")
	assert.Contains(t, metrics, `tollboard_limit_degraded_total{policy="default"} 1`)
	assert.Regexp(t, `tollboard_store_errors_total{cause="unavailable"} [1-9]`, metrics)
}
