//go:build linux

package main

import "strings"

// buildDataComparisons returns rows that access the engine's data types over HTTP.
func buildDataComparisons() []comparison {
	const keys, batch = 100_000, 100
	newWorkload := func(name string, ours, peer *traffic) workload {
		return workload{name: name, requests: 16_000, ours: ours.withKeys(keys, uniform), peer: peer.withKeys(keys, uniform)}
	}
	newCommandWorkload := func(line, expected string) workload {
		return newWorkload("/redis, `"+rowNames.Replace(line)+"`",
			newHTTPTraffic("POST /redis", formatJSONCommand(line), `"result":`+expected), newWebdisTraffic(line, expected))
	}
	pipeline := newWorkload("/redis/pipeline of 100 GET, against pipelined RESP",
		newHTTPTraffic("POST /redis/pipeline", "["+repeatJSONItem(formatJSONCommand("GET key:{k}"), batch)+"]", `"value"`), newRESPTraffic("GET key:{k}", "$5"))
	pipeline.requests, pipeline.batchSize = 200_000, batch
	return []comparison{newRESPComparison(inMemory, []preloadCommand{preloadEachKey(keys, 1, "SET key:{k} value"), preloadEachKey(keys, 1, "HSET user:{k} a 1 b 2 c 3")},
		newCommandWorkload("GET key:{k}", `"value"`), newCommandWorkload("HINCRBY user:{k} a 1", ""), newCommandWorkload("LPUSH list:{k} {v}", ""),
		newCommandWorkload("SADD set:{k} {v}", ""), newCommandWorkload("ZADD ranks {v} member:{k}", ""),
		newWorkload("GET /keys of a hash, against HGETALL", newHTTPTraffic("GET /keys/user:{k}", "", `"hash"`), newWebdisTraffic("HGETALL user:{k}", `{"a"`)),
		newWorkload("PUT /keys of a string, against SET",
			newHTTPTraffic("PUT /keys/key:{k}", `{"type":"string","value":"value"}`, "HTTP/1.1 20"), newWebdisTraffic("SET key:{k} value", "[true")),
		pipeline,
	)}
}

func formatJSONCommand(line string) string { return `["` + strings.ReplaceAll(line, " ", `","`) + `"]` }
