//go:build unix

package product_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

func TestMetricLabelsContainNoRequestData(t *testing.T) {
	n := startNode(t, "--script-timeout=10ms")
	for _, status := range []int{200, 429, 429} {
		n.requireStatus(status, "", "POST /limit", `{"key":"private","limit":1,"window":"1h"}`)
	}
	n.sendRequest("", "POST /limit", `{"key":"a","policy":"private"}`)
	n.sendRequest("", "PRIVATE /private", "")
	n.sendRequest("", "PUT /leaderboards/private", "{}")
	n.requireStatus(200, "", "POST /leaderboards/private/scores", `{"player":"private","score":1}`)
	n.requireStatus(400, "", "POST /eval", `{"script":"while true do end"}`)

	metrics := n.requireStatus(200, "", "GET /metrics", "")
	assert.NotContains(t, strings.ToLower(metrics), "private")
	for _, line := range []string{
		`tollboard_limit_decisions_total{outcome="allowed",policy="default"} 1`,
		`tollboard_limit_decisions_total{outcome="denied",policy="default"} 2`,
		`tollboard_http_request_duration_seconds_count{code="429",method="POST",route="/limit"} 2`,
		`tollboard_score_posts_total 1`,
		`tollboard_script_stops_total{cause="time"} 1`,
	} {
		assert.Contains(t, metrics, line+"\n")
	}
}

// The docs list every exported metric, and docs and examples use no other.
func TestDocumentedMetricsMatchExportedMetrics(t *testing.T) {
	extractNames := func(text string) (found []string) {
		for _, match := range regexp.MustCompile(`(tollboard_\w+?)(_bucket|_count|_sum)?\b`).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return found
	}
	readNames := func(path string) []string {
		text, err := os.ReadFile("../../" + path)
		require.NoError(t, err)
		return extractNames(string(text))
	}
	var exported []string
	for _, n := range []*node{startNode(t), startNode(t, "--store=redis://"+testbed.StartValkey(t).Addr)} {
		n.requireStatus(200, "", "GET /healthz", "")
		exported = append(exported, extractNames(n.requireStatus(200, "", "GET /metrics", ""))...)
	}
	assert.Subset(t, readNames("docs/operations.md"), exported)
	for _, path := range []string{"docs/operations.md", "examples/monitoring/alerts.yaml", "examples/monitoring/dashboard.json"} {
		assert.Subset(t, exported, readNames(path), path)
	}
}
