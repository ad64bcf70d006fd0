//go:build unix

package product_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/limits"
)

const (
	quotaPolicyConfig   = "policies:\n  api:\n    limits: [{limit: 3, window: 36500d, algorithm: fixed-window}]\n"
	apiKeyGatewayConfig = "gateways:\n  edge:\n    rules: [{policy: api, key: [\"header:X-Api-Key\"]}]\n"
)

func (n *node) callGateway(apiKey string) (status int, header http.Header) {
	n.t.Helper()
	request, err := http.NewRequestWithContext(n.t.Context(), http.MethodGet, n.URL+"/limit/gateway/edge", nil)
	require.NoError(n.t, err)
	request.Header.Set("X-Api-Key", apiKey)
	response, err := n.client.Do(request)
	require.NoError(n.t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

func TestKeyFloodIsLimitedAndReported(t *testing.T) {
	config := writeFile(t, t.TempDir(), "tollboard.yaml", quotaPolicyConfig+apiKeyGatewayConfig)
	n := startNode(t, "--max-memory=1MB", "--config", config)
	n.callGateway("customer")
	for batch := 0; !strings.Contains(n.requireStatus(200, "", "GET /readyz", ""), "limiter memory is full"); batch++ {
		require.Less(t, batch, 50, "expected an overflow")
		var requests []string
		for i := range 500 {
			requests = append(requests, fmt.Sprintf(`{"key":"%d-%d","policy":"api"}`, batch, i))
		}
		assert.NotContains(t, n.requireStatus(200, "", "POST /limit/batch", `{"requests":[`+strings.Join(requests, ",")+`]}`), `"error"`)
	}
	assert.Contains(t, n.requireStatus(200, "", "GET /readyz", ""), `"status":"degraded"`)
	assert.Contains(t, n.requireStatus(200, "", "GET /metrics", ""), `tollboard_limit_overflow{policy="api"} 1`)
	n.waitForLog(`"msg":"limiter memory is full: counting in the overflow table","policy":"api"`)

	status, header := n.callGateway("customer")
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, header.Get("RateLimit"), ";r=1;")
	for range 4 {
		status, header = n.callGateway("new")
		assert.Equal(t, "true", header.Get(limits.DegradedHeader))
	}
	assert.Equal(t, http.StatusTooManyRequests, status)
}

func TestFullMemoryIsReported(t *testing.T) {
	n := startNode(t, "--max-memory=1MB")
	n.requireStatus(200, "", "POST /redis", `["SETRANGE","large","2000000","x"]`)
	assert.Contains(t, n.requireStatus(200, "", "GET /readyz", ""), "the data has reached --max-memory")
	assert.Contains(t, n.requireStatus(200, "", "GET /metrics", ""), "tollboard_store_healthy 0")
	n.waitForLog("memory is full")
	assert.NotContains(t, n.requireStatus(200, "", "POST /limit", `{"key":"new","limit":1,"window":"1m"}`), "degraded")
}

func TestCredentialsAreNotStoredOrLogged(t *testing.T) {
	const secret, blockedSecret = "sk-live-0123456789abcdef", "sk-live-fedcba9876543210"
	directory, configDirectory := t.TempDir(), t.TempDir()
	n := startNode(t, "--data-dir", directory, "--config", writeFile(t, configDirectory, "before.yaml", quotaPolicyConfig))
	n.requireStatus(200, "", "POST /limit", `{"key":"`+secret+`","policy":"api","cost":2}`)
	n.requireStatus(200, "", "PUT /policies/api/overrides/"+blockedSecret, `{"blocked":true}`)
	n.stopProcess()

	n = startNode(t, "--data-dir", directory, "--config", writeFile(t, configDirectory, "after.yaml", quotaPolicyConfig+apiKeyGatewayConfig))
	for _, step := range []struct {
		apiKey   string
		expected int
	}{{secret, 200}, {secret, 429}, {blockedSecret, 429}} {
		status, _ := n.callGateway(step.apiKey)
		assert.Equal(t, step.expected, status)
	}
	testbed.WaitUntil(t, func() error {
		paths, err := filepath.Glob(filepath.Join(directory, "*"))
		require.NoError(t, err)
		for _, path := range paths {
			if content, err := os.ReadFile(path); err != nil || strings.Contains(string(content), "sk-live") {
				return fmt.Errorf("%s holds a credential, or was replaced", path)
			}
		}
		return nil
	})
	for _, request := range []string{"GET /limit/stats", "GET /policies/api/overrides", "GET /backup"} {
		body := n.requireStatus(200, "", request, "")
		assert.NotContains(t, body, "sk-live", request)
		assert.Contains(t, body, limits.MaskKey(blockedSecret), request)
	}
	assert.NotContains(t, n.log.String(), "sk-live")
}
