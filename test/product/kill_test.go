//go:build unix

package product_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var kills = flag.Int("kills", 4, "how many times to kill the service under load")

// player alternately consumes a unit of quota and adds a point to a score. The log
// is ordered, so an acknowledged score implies that the preceding usage is durable.
type player struct {
	name                            string
	startedCount, acknowledgedCount int
}

const quota = 1_000_000_000

func (p *player) buildLimitRequest(cost int) string {
	return fmt.Sprintf(`{"key":%q,"limit":%d,"window":"3000d","algorithm":"fixed-window","cost":%d}`, p.name, quota, cost)
}

// trySendRequest reports whether a request succeeded. The process may have been killed.
func (n *node) trySendRequest(method, path, body string) bool {
	request, _ := http.NewRequest(method, n.URL+path, strings.NewReader(body))
	response, err := n.client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return assert.Less(n.t, response.StatusCode, 300, "%s: %s", path, text)
}

func (p *player) playRound(n *node) bool {
	p.startedCount++
	if !n.trySendRequest("POST", "/limit", p.buildLimitRequest(1)) || !n.trySendRequest("POST", "/leaderboards/arena/scores", `{"player":"`+p.name+`","score":1}`) {
		return false
	}
	p.acknowledgedCount++
	return true
}

func (p *player) checkRecoveredState(t *testing.T, n *node) {
	var actual struct{ Score, Remaining int }
	require.NoError(t, json.Unmarshal([]byte(n.requireStatus(200, "", "GET /leaderboards/arena/players/"+p.name, "")), &actual))
	require.NoError(t, json.Unmarshal([]byte(n.requireStatus(200, "", "POST /limit", p.buildLimitRequest(0))), &actual))
	used := quota - actual.Remaining
	require.True(t, p.acknowledgedCount <= actual.Score && actual.Score <= used && used <= p.startedCount, "%+v has score %d and usage %d", p, actual.Score, used)
	p.acknowledgedCount = actual.Score
}

// A snapshot follows each start after a kill, so some kills interrupt one.
func TestKillLosesNothingAcknowledged(t *testing.T) {
	const expiry = `{"script":"redis.call('SET','session',1,'NX','EX',86400) return redis.call('PEXPIRETIME','session')"}`
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	players := make([]player, 16)
	var expiresAt string

	for round := 0; ; round++ {
		n := startNodeIn(t, dir, "--fsync", []string{"always", "everysec"}[round%2])
		n.client.Transport = &http.Transport{MaxIdleConnsPerHost: 32}

		if round == 0 {
			n.requireStatus(201, "", "PUT /leaderboards/arena", `{"operator":"add"}`)
			expiresAt = n.requireStatus(200, "", "POST /eval", expiry)
			for i := range players {
				players[i].name = fmt.Sprint("player", i)
				require.True(t, players[i].playRound(n))
			}
		}
		recoveredExpiresAt := n.requireStatus(200, "", "POST /eval", expiry)
		require.Equal(t, expiresAt, recoveredExpiresAt)
		for i := range players {
			players[i].checkRecoveredState(t, n)
		}
		if round == *kills {
			n.killProcess()
			t.Logf("after %d kills: %+v", round, players)
			return
		}

		var load sync.WaitGroup
		var remainingRounds atomic.Int64
		remainingRounds.Store(1 + rng.Int64N(4000))
		for i := range players {
			load.Go(func() {
				for players[i].playRound(n) {
					if remainingRounds.Add(-1) == 0 {
						n.killProcess()
					}
				}
			})
		}
		load.Wait()
		require.LessOrEqual(t, remainingRounds.Load(), int64(0), "the service exited unexpectedly: %s", &n.log)
	}
}
