//go:build linux

package main

import (
	"fmt"
	"strings"
	"sync"
)

func newScorePost() *traffic {
	return newHTTPTraffic("POST /leaderboards/arena/scores", `{"player":"p{k}","score":{v}}`, `"rank":`)
}

func buildBoardPreloads(n int) (ours, peer []preload) {
	const batch = 500
	post := newHTTPTraffic("POST /leaderboards/arena/scores/batch", `{"scores":[`+repeatJSONItem(`{"player":"p{k}","score":{v}}`, batch)+`]}`, `"rank":`)
	return []preload{{post.withKeys(n, sequential), n / batch}}, []preload{{newRESPTraffic("ZADD arena {v} p{k}", ":").withKeys(n, sequential), n}}
}

// buildBoardComparisons returns the leaderboard rows. The peer runs the scripts of scripts.go.
func buildBoardComparisons() []comparison {
	const board = "/leaderboards/arena"
	newWorkload := func(name string, targetRatio float64, requests int, ours, peer *traffic) workload {
		return workload{name: name, targetRatio: targetRatio, requests: requests, ours: ours.withKeys(playerCount, uniform), peer: peer.withKeys(playerCount, uniform)}
	}
	newPostWorkload := func(name string, targetRatio float64, requests, connections int) workload {
		w := newWorkload(name, targetRatio, requests, newScorePost(), newWebdisTraffic(postCommand, "["))
		w.connections = connections
		return w
	}
	newLookupWorkload := func(name string, targetRatio float64, requests, connections int, distribution keyDistribution) workload {
		return workload{
			name: name, targetRatio: targetRatio, requests: requests, connections: connections,
			ours: newHTTPTraffic("GET "+board+"/players/p{k}", "", `"rank":`).withKeys(playerCount, distribution),
			peer: newWebdisTraffic(lookupCommand, "[").withKeys(playerCount, distribution),
		}
	}
	newPageWorkload := func(name string, targetRatio float64, requests, offset, limit int) workload {
		return newWorkload(name, targetRatio, requests,
			newHTTPTraffic(fmt.Sprintf("GET %s/scores?limit=%d&offset=%d", board, limit, offset), "", fmt.Sprint(`"position":`, offset+limit)),
			newWebdisTraffic(formatScriptCommand(pageScript, fmt.Sprintf("1 arena %d %d", offset, offset+limit-1)), `["p`))
	}
	markHeadline := func(tool *loadTool, w workload) workload {
		w.isHeadline, w.tool = true, tool
		return w
	}
	batch := newWorkload("score post batch of 100, against pipelined EVALSHA", 1.5, 38_400,
		newHTTPTraffic("POST "+board+"/scores/batch", `{"scores":[`+repeatJSONItem(`{"player":"p{k}","score":{v}}`, 100)+`]}`, `"rank":`).rejectReplies(`"error"`),
		newRESPTraffic(postCommand, "*2"))
	batch.batchSize = 100
	large := comparison{durability: syncFsync, workloads: []workload{
		markHeadline(wrk, newPostWorkload("score post, synced", 1.75, 12_000, 64)),
		markHeadline(wrk, newLookupWorkload("player lookup", 1.8, 20_000, 64, uniform)),
		markHeadline(nil, newPageWorkload("top 10", 1.8, 16_000, 0, 10)),
		markHeadline(nil, newWorkload("page around a player", 1.8, 12_000,
			newHTTPTraffic("GET "+board+"/players/p{k}/around?limit=5", "", `"rank":`), newWebdisTraffic(formatScriptCommand(aroundScript, "1 arena p{k}"), `["p`))),
		markHeadline(nil, batch),
		newPageWorkload("top 100", 1.5, 3000, 0, 100),
		newLookupWorkload("player lookup, skewed keys", 1.5, 20_000, 64, skewed),
		newLookupWorkload("player lookup, 1 connection", 0, 4000, 1, uniform),
		newLookupWorkload("player lookup, 2,000 connections", 0, 40_000, 2000, uniform),
		newPageWorkload("page at offset 400,000", 0, 12_000, 400_000, 10),
		newWorkload("rank of a score", 0, 16_000,
			newHTTPTraffic("GET "+board+"/rank?score={v}", "", `"rank":`), newWebdisTraffic(formatScriptCommand(scoreRankScript, "1 arena ({v}"), "[")),
		newWorkload("20 friends", 0, 3000,
			newHTTPTraffic("POST "+board+"/friends", `{"players":[`+repeatJSONItem(`"p{k}"`, 20)+`]}`, `"friend_rank":`),
			newWebdisTraffic(formatScriptCommand(friendsScript, "1 arena"+strings.Repeat(" p{k}", 20)), "[")),
		newPostWorkload("score post, 1 connection", 0, 600, 1),
		newPostWorkload("score post, 2,000 connections", 0, 30_000, 2000),
		newWorkload("score post with a request id and metadata", 0, 12_000,
			newHTTPTraffic("POST "+board+"/scores", `{"player":"p{k}","score":{v},"request_id":"{i}","metadata":{"level":3}}`, `"rank":`),
			newWebdisTraffic(formatScriptCommand(idempotentPostScript, "3 arena request:{i} metadata {v} p{k} level:3"), "[")),
		newWorkload("score post to three periods", 0, 12_000,
			newHTTPTraffic("POST /leaderboards/league/scores", `{"player":"p{k}","score":{v}}`, `"periods":`),
			newWebdisTraffic(formatScriptCommand(multiPeriodPostScript, "3 all week day {v} p{k}"), "[")),
		newWorkload("player removal, against ZREM", 0, 8000,
			newHTTPTraffic("DELETE "+board+"/players/p{k}", "", " 204 "), newWebdisTraffic("ZREM arena p{k}", "")),
	}}
	large.ourPreloads, large.peerPreloads = buildBoardPreloads(playerCount)
	return append([]comparison{large, buildSmallBoardComparison()}, buildBulkBoardComparisons()...)
}

func buildSmallBoardComparison() comparison {
	const smallKeyCount = 100
	id := strings.Repeat("x", 400) + "{k}"
	newPostTraffic := func(distribution keyDistribution) (ours, peer *traffic) {
		return newHTTPTraffic("POST /leaderboards/room/scores", `{"player":"`+id+`","score":{v}}`, `"rank":`).withKeys(smallKeyCount, distribution),
			newWebdisTraffic(formatScriptCommand(postScript, "1 room {v} "+id), "[").withKeys(smallKeyCount, distribution)
	}
	ourPreload, peerPreload := newPostTraffic(sequential)
	ours, peer := newPostTraffic(uniform)
	return comparison{durability: syncFsync, ourPreloads: []preload{{ourPreload, smallKeyCount}}, peerPreloads: []preload{{peerPreload, smallKeyCount}}, workloads: []workload{
		{name: "100 players with 400-byte ids: score post", requests: 12_000, ours: ours, peer: peer},
		{
			name: "100 players with 400-byte ids: lookup", requests: 12_000,
			ours: newHTTPTraffic("GET /leaderboards/room/players/"+id, "", `"rank":`).withKeys(smallKeyCount, uniform),
			peer: newWebdisTraffic(formatScriptCommand(lookupScript, "1 room "+id), "[").withKeys(smallKeyCount, uniform),
		},
	}}
}

func buildBulkBoardComparisons() []comparison {
	getEmptyBody := func() string { return "" }
	getCSV := sync.OnceValue(func() string {
		return "player,score\n" + string(newTraffic([]byte(placeholderExpander.Replace("p{k},{v}\n"))).withKeys(million, sequential).appendRequests(nil, million))
	})
	importTime := newElapsedTimeMeasurement(newHTTPJob("POST", "/leaderboards/arena/import", getCSV), func(d *deployment) error {
		_, preloads := buildBoardPreloads(million)
		return preloadDeployment(d, preloads)
	})
	importTime.isSingleRound = true
	preloaded := comparison{durability: syncFsync, workloads: []workload{
		{name: "1,000,000 players: export, against ZRANGE", roundCount: reducedRoundCount, measurement: newElapsedTimeMeasurement(
			newHTTPJob("GET", "/leaderboards/arena/export", getEmptyBody), newHTTPJob("GET", "/ZRANGE/arena/0/-1/WITHSCORES", getEmptyBody))},
		{name: "1,000,000 players: backup, against SAVE", roundCount: reducedRoundCount, measurement: newElapsedTimeMeasurement(newHTTPJob("GET", "/backup", getEmptyBody), newCommandJob("SAVE"))},
		{name: "1,000,000 players: restart, against loading an RDB", roundCount: reducedRoundCount, targetRatio: 1, measurement: restartTime},
	}}
	preloaded.ourPreloads, preloaded.peerPreloads = buildBoardPreloads(million)
	return []comparison{{durability: syncFsync, workloads: []workload{{name: "1,000,000 players: import, against pipelined ZADD", measurement: importTime}}}, preloaded}
}
