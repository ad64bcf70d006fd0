//go:build linux

package main

import (
	"slices"
	"strings"
)

const tollboardConfig = `
policies:
  api:
    limits: [{limit: 100, window: 1m}]
  plan:
    limits: [{limit: 100, window: 1m}, {limit: 50000, window: month}]
gateways:
  edge:
    rules: [{policy: api, key: ["header:X-Api-Key"]}]
leaderboards:
  arena: {}
  league: {periods: [all, week, day]}
  room: {}
`

const envoyRules = `
domain: edge
descriptors:
  - {key: user, rate_limit: {unit: minute, requests_per_unit: 100}}
`

const (
	million         = 1_000_000
	limiterKeyCount = 100_000
	playerCount     = 500_000
)

func buildComparisons() []comparison {
	return slices.Concat(buildLimiterComparisons(), buildBoardComparisons(), buildPackageComparisons(), buildDataComparisons(), buildEngineComparisons(), buildMemoryComparisons())
}

// newWebdisTraffic sends a command through the HTTP peer, which reports an error as 200 with [false,"message"].
func newWebdisTraffic(line, expected string) *traffic {
	name, _, _ := strings.Cut(line, " ")
	return newHTTPTraffic("GET /"+strings.ReplaceAll(line, " ", "/"), "", `{"`+name+`":`+expected).rejectReplies("[false,")
}

// repeatJSONItem returns n copies of item, for the body of a batch.
func repeatJSONItem(item string, n int) string { return strings.Repeat(item+",", n-1) + item }
