//go:build linux

package main

import "strings"

func buildLimiterComparisons() []comparison {
	const (
		inline        = `{"key":"user:{k}","limit":100,"window":"1m"}`
		decisionField = `"allowed":`
		requests      = 20_000
	)
	newLimitTraffic := func(body string) *traffic { return newHTTPTraffic("POST /limit", body, decisionField) }
	// Each row has servers of its own, because usage accumulates.
	newComparison := func(name string, targetRatio float64, ours *traffic, options ...func(*comparison, *workload)) comparison {
		w := workload{
			name: name, targetRatio: targetRatio, requests: requests,
			ours: ours.withKeys(limiterKeyCount, uniform), peer: newWebdisTraffic(formatLimiterCommand("user:{k}"), "").withKeys(limiterKeyCount, uniform),
		}
		c := comparison{durability: asyncFsync}
		for _, applyOption := range options {
			applyOption(&c, &w)
		}
		c.workloads = []workload{w}
		return c
	}
	newAlgorithmComparison := func(name string) comparison {
		return newComparison("/limit, "+name, 1.5, newLimitTraffic(`{"algorithm":"`+name+`",`+inline[1:]))
	}
	setKeys := func(n int, distribution keyDistribution) func(*comparison, *workload) {
		return func(_ *comparison, w *workload) { w.ours.withKeys(n, distribution); w.peer.withKeys(n, distribution) }
	}
	measureStoreCost := func(c *comparison, w *workload) { c.onValkey, w.measurement, w.requests = true, storeCost, 16_000 }
	markHeadline := func(_ *comparison, w *workload) { w.isHeadline, w.tool = true, wrk }
	longKey := strings.Repeat("x", 400) + "{k}"
	return []comparison{
		newComparison("/limit", 2, newLimitTraffic(inline), markHeadline),
		newComparison("/limit, in memory", 1.5, newLimitTraffic(inline), func(c *comparison, _ *workload) { c.durability = inMemory }),
		newComparison("/limit, named policy", 1.5, newLimitTraffic(`{"key":"user:{k}","policy":"api"}`)),
		newComparison("/limit, per-minute limit and monthly quota", 1.5, newLimitTraffic(`{"key":"user:{k}","policy":"plan"}`),
			func(_ *comparison, w *workload) {
				w.peer = newWebdisTraffic(formatScriptCommand(quotaScript, "2 user:{k} month:{k} {cutoff} {now} 100 {i} 50000"), "").withKeys(limiterKeyCount, uniform)
			}),
		newComparison("/limit, bearer token", 1.5, newHTTPTraffic("POST /limit", inline, decisionField, "Authorization: Bearer bench-token-0123456789"),
			func(c *comparison, _ *workload) { c.flags = []string{"--token", "bench-token-0123456789"} }),
		newAlgorithmComparison("sliding-counter"), newAlgorithmComparison("token-bucket"), newAlgorithmComparison("fixed-window"), newAlgorithmComparison("concurrency"),
		newComparison("/limit, one hot key", 1.5, newLimitTraffic(inline), setKeys(1, uniform)),
		newComparison("/limit, skewed keys", 1.5, newLimitTraffic(inline), setKeys(limiterKeyCount, skewed)),
		newComparison("/limit, 5,000 keys of up to 60 hits", 1.5, newLimitTraffic(inline), setKeys(5000, uniform)),
		newComparison("/limit, 400-byte keys", 1.5, newLimitTraffic(`{"key":"`+longKey+`","limit":100,"window":"1m"}`),
			func(_ *comparison, w *workload) {
				w.peer = newWebdisTraffic(formatLimiterCommand(longKey), "").withKeys(limiterKeyCount, uniform)
			}),
		newComparison("/limit, 1 connection", 0, newLimitTraffic(inline), func(_ *comparison, w *workload) { w.connections, w.requests = 1, 4000 }),
		newComparison("/limit, 2,000 connections", 1.5, newLimitTraffic(inline), func(_ *comparison, w *workload) { w.connections, w.requests = 2000, 40_000 }),
		newComparison("/limit, p99 at half the peer's maximum throughput", 1.5, newLimitTraffic(inline), func(_ *comparison, w *workload) { w.measurement, w.requests = tailLatency, 12_000 }),
		newComparison("gateway route", 2, newGatewayTraffic("gateway"), markHeadline),
		newComparison("nginx route", 1.5, newGatewayTraffic("nginx")),
		newComparison("/limit/charge", 0, newHTTPTraffic("POST /limit/charge", inline, decisionField)),
		newComparison("/limit/envoy", 0, newHTTPTraffic("POST /limit/envoy",
			`{"domain":"edge","descriptors":[{"entries":[{"key":"user","value":"{k}"}]}]}`, `"currentLimit"`)),
		newComparison("/limit/batch of 100, against pipelined EVALSHA", 2, newHTTPTraffic("POST /limit/batch", `{"requests":[`+repeatJSONItem(inline, 100)+`]}`, decisionField),
			func(_ *comparison, w *workload) {
				w.isHeadline = true
				w.peer, w.batchSize, w.requests = newRESPTraffic(formatLimiterCommand("user:{k}"), ":").withKeys(limiterKeyCount, uniform), 100, 64_000
			}),
		newComparison("/limit on --store Valkey", 1, newLimitTraffic(inline), func(c *comparison, w *workload) { c.onValkey, w.requests = true, 12_000 }),
		newComparison("CPU time per request, /limit on --store: node against Valkey", 0, newLimitTraffic(inline), measureStoreCost),
		newComparison("CPU time per request, token bucket on --store: node against Valkey", 0, newLimitTraffic(`{"algorithm":"token-bucket",`+inline[1:]), measureStoreCost),
		newComparison("CPU time per request, score post on --store: node against Valkey", 0, newScorePost(), measureStoreCost),
		newComparison("gRPC, per second of server CPU time", 0, newLimitTraffic(inline), func(_ *comparison, w *workload) { w.measurement, w.requests = grpcThroughput, 12_800 }),
		newComparison("/eval of the limiter script", 0,
			newHTTPTraffic("POST /eval", `{"sha":"`+limiterScript.SHA+`","keys":["user:{k}"],"args":["{cutoff}","{now}","100","{i}"]}`, `"result":`),
			func(c *comparison, _ *workload) { c.durability = inMemory }),
	}
}

func newGatewayTraffic(route string) *traffic {
	return newHTTPTraffic("GET /limit/"+route+"/edge", "", "RateLimit",
		"X-Forwarded-Method: GET", "X-Forwarded-Host: shop.example", "X-Forwarded-Uri: /orders/7", "X-Forwarded-For: 192.0.2.1", "X-Api-Key: {k}")
}
