package embedded_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store"
)

func openServices(t *testing.T, s store.Store) (*limits.Limiter, *leaderboard.Service) {
	limiter, err := limits.New(t.Context(), s, limits.Options{Logger: discardLogger})
	require.NoError(t, err)
	t.Cleanup(limiter.Close)
	boards, err := leaderboard.Open(t.Context(), s, leaderboard.Options{})
	require.NoError(t, err)
	t.Cleanup(boards.Close)
	return limiter, boards
}

func decodeJSON(t *testing.T, text string, into any) {
	require.NoError(t, json.Unmarshal([]byte(text), into))
}

func newScore(t *testing.T, points int) leaderboard.Score {
	parsed, err := leaderboard.ParseScore(strconv.Itoa(points))
	assert.NoError(t, err)
	return parsed
}

// flattenReply formats a reply as space-separated values.
func flattenReply(v reply.Value) string {
	if v.Kind == reply.KindInt {
		return strconv.FormatInt(v.Int, 10)
	}
	args := make([]string, len(v.Items))
	for i, item := range v.Items {
		args[i] = flattenReply(item)
	}
	return v.Text + strings.Join(args, " ")
}

// modelState holds a number for each key, player or account.
type modelState [4]int

// A request refers to two different indexes of the modelState.
type request struct{ a, b, amount int }

// An operationKind runs one kind of request on the store and on the model.
type operationKind struct {
	real  func(request) [2]string
	model func(*modelState, request) [2]string
}

func TestHistoriesAreLinearizable(t *testing.T) {
	const quota = 150
	s := openAtSampleTime(t, t.TempDir())
	limiter, boards := openServices(t, s)
	var limit limits.Limit
	decodeJSON(t, `{"limit":150,"window":"1h"}`, &limit)
	_, _, err := boards.Define(t.Context(), "arena", leaderboard.Definition{Operator: "add"})
	require.NoError(t, err)
	text := strconv.Itoa

	operationKinds := map[string]operationKind{
		"limits on two keys at once": {
			func(r request) [2]string {
				cost := int64(r.amount)
				d, err := limiter.Allow(t.Context(), limits.Check{Key: text(r.a), Limit: limit, Cost: cost}, limits.Check{Key: text(r.b), Limit: limit, Cost: cost})
				assert.NoError(t, err)
				if !d.Allowed {
					return [2]string{"denied"}
				}
				return [2]string{"allowed", text(int(d.Remaining))}
			},
			func(used *modelState, r request) [2]string {
				if max(used[r.a], used[r.b])+r.amount > quota {
					return [2]string{"denied"}
				}
				used[r.a], used[r.b] = used[r.a]+r.amount, used[r.b]+r.amount
				return [2]string{"allowed", text(quota - max(used[r.a], used[r.b]))}
			},
		},
		"posts that add up": {
			func(r request) [2]string {
				outcomes, err := boards.Post(t.Context(), "arena", leaderboard.Post{Player: text(r.a), Score: newScore(t, r.amount)})
				if !assert.NoError(t, err) {
					return [2]string{}
				}
				return [2]string{outcomes[0].Score.String(), text(outcomes[0].Rank)}
			},
			func(points *modelState, r request) [2]string {
				points[r.a] += r.amount
				ahead := slices.DeleteFunc(slices.Clone(points[:]), func(other int) bool { return other <= points[r.a] })
				return [2]string{text(points[r.a]), text(1 + len(ahead))}
			},
		},
		"scripts that read and then write": {
			func(r request) [2]string {
				const transfer = `
					local a, b = (redis.call('GET', KEYS[1]) or 0) - ARGV[1], (redis.call('GET', KEYS[2]) or 0) + ARGV[1]
					redis.call('MSET', KEYS[1], a, KEYS[2], b)
					return {a, b}`
				replies, err := s.Do(t.Context(), store.Batch{Commands: [][]string{{"EVAL", transfer, "2", text(r.a), text(r.b), text(r.amount)}}})
				if !assert.NoError(t, err) {
					return [2]string{}
				}
				a, b, _ := strings.Cut(flattenReply(replies[0]), " ")
				return [2]string{a, b}
			},
			func(balance *modelState, r request) [2]string {
				balance[r.a], balance[r.b] = balance[r.a]-r.amount, balance[r.b]+r.amount
				return [2]string{text(balance[r.a]), text(balance[r.b])}
			},
		},
	}

	// All kinds run together, with snapshots among them.
	var (
		all       sync.WaitGroup
		ticks     atomic.Int64
		mu        sync.Mutex
		histories = map[string][]porcupine.Operation{}
	)
	for name, kind := range operationKinds {
		for client := range 6 {
			all.Go(func() {
				rng := rand.New(rand.NewPCG(uint64(client), 0))
				for range 40 {
					indexes := rng.Perm(len(modelState{}))
					r := request{indexes[0], indexes[1], 1 + rng.IntN(3)}
					operation := porcupine.Operation{ClientId: client, Input: r, Call: ticks.Add(1)}
					operation.Output = kind.real(r)
					operation.Return = ticks.Add(1)
					mu.Lock()
					histories[name] = append(histories[name], operation)
					mu.Unlock()
				}
			})
		}
	}
	for range 3 {
		assert.NoError(t, s.Snapshot(t.Context()))
	}
	all.Wait()

	for name, history := range histories {
		model := porcupine.Model{
			Init: func() any { return modelState{} },
			Step: func(state, input, output any) (bool, any) {
				next := state.(modelState)
				matches := operationKinds[name].model(&next, input.(request)) == output
				return matches, next
			},
		}
		assert.True(t, porcupine.CheckOperations(model, history), name)
	}
}
