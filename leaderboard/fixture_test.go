package leaderboard_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

// node is a service on a store, with test helpers.
type node struct {
	*lb.Service
	t     testing.TB
	store *storetest.Store
}

func newNode(t testing.TB, s *storetest.Store) *node {
	service, err := lb.Open(t.Context(), s, lb.Options{WatchInterval: time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(service.Close)
	return &node{service, t, s}
}

func forEachStore(t *testing.T, test func(t *testing.T, n *node)) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) { test(t, newNode(t, s)) })
}

type board struct {
	*node
	name string
}

func (n *node) defineBoard(name string, d lb.Definition) board {
	n.t.Helper()
	_, _, err := n.Define(n.t.Context(), name, d)
	require.NoError(n.t, err)
	return board{n, name}
}

// mustParseScore parses comma-separated columns.
func mustParseScore(text string) lb.Score {
	s, err := lb.ParseScore(strings.Split(text, ",")...)
	if err != nil {
		panic(err)
	}
	return s
}

func mustParseDecimal(text string) *lb.Decimal { return new(mustParseScore(text).Column(0)) }

// postScores posts scores formatted as "amy=10 zed=7", and returns the last outcome.
func (b board) postScores(posts string) (last lb.Outcome) {
	b.t.Helper()
	for post := range strings.FieldsSeq(posts) {
		player, text, _ := strings.Cut(post, "=")
		last = b.mustPost(lb.Post{Player: player, Score: mustParseScore(text)})[0]
	}
	return last
}

func (b board) mustPost(post lb.Post) []lb.Outcome {
	b.t.Helper()
	outcomes, err := b.tryPost(post)
	require.NoError(b.t, err)
	return outcomes
}

func (b board) tryPost(post lb.Post) ([]lb.Outcome, error) {
	return b.Post(b.t.Context(), b.name, post)
}

func (b board) getPage(q lb.Query) lb.Page {
	b.t.Helper()
	page, err := b.Page(b.t.Context(), b.name, q)
	require.NoError(b.t, err)
	return page
}

// formatPeriod formats all entries of a period as "amy=10 zed=7".
func (b board) formatPeriod(period string) string {
	b.t.Helper()
	return formatPage(b.getPage(lb.Query{Period: period, Limit: lb.MaxPageSize}))
}

func (b board) getStanding(player string) lb.Standing {
	b.t.Helper()
	standing, err := b.GetStanding(b.t.Context(), b.name, player, lb.Query{})
	require.NoError(b.t, err)
	return standing
}

func formatPage(page lb.Page) string {
	return strings.Join(mapEntries(page, func(e lb.Entry) string { return e.Player + "=" + e.Score.String() }), " ")
}

func getRanks(page lb.Page) []int { return mapEntries(page, func(e lb.Entry) int { return e.Rank }) }

func getPositions(page lb.Page) []int {
	return mapEntries(page, func(e lb.Entry) int { return e.Position })
}

func mapEntries[T any](page lb.Page, field func(lb.Entry) T) (all []T) {
	for _, e := range page.Entries {
		all = append(all, field(e))
	}
	return all
}

func requireError(t testing.TB, err, kind error, text string) {
	t.Helper()
	require.ErrorIs(t, err, kind)
	require.ErrorContains(t, err, text)
}

// getError returns the error of a call that gives two results.
func getError[T any](_ T, err error) error { return err }

var dumpScript = store.NewScript("dump", `#!lua flags=no-writes
local read = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, zset = {'ZRANGE', 0, -1}, list = {'LRANGE', 0, -1}}
local how = read[redis.call('TYPE', KEYS[1]).ok]
return how and redis.call(how[1], KEYS[1], unpack(how, 2))`)

// dumpKeys returns every key that the service has named so far and that still
// exists, with its contents.
func (r *recorder) dumpKeys(t testing.TB) map[string]string {
	all := map[string]string{}
	for key := range r.keys.Range {
		value, err := r.Store.Run(t.Context(), store.Call{Script: dumpScript, Keys: []string{key.(string)}})
		require.NoError(t, err)
		if value.Kind != reply.KindNull {
			all[key.(string)] = value.String()
		}
	}
	return all
}

// recorder is a store that records the keys of calls, and lets a test intercept them.
type recorder struct {
	store.Store
	keys sync.Map
	// before may fail a call in place of the store.
	before atomic.Pointer[func(store.Call) error]
}

func (r *recorder) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	for _, key := range call.Keys {
		r.keys.Store(key, nil)
	}
	if before := r.before.Load(); before != nil {
		if err := (*before)(call); err != nil {
			return reply.Value{}, err
		}
	}
	return r.Store.Run(ctx, call)
}

func (r *recorder) RunBatch(ctx context.Context, calls []store.Call) []store.Result {
	results := make([]store.Result, len(calls))
	for i, call := range calls {
		results[i].Value, results[i].Err = r.Run(ctx, call)
	}
	return results
}

// newRecordedNode returns a node whose calls go through a recorder.
func newRecordedNode(t *testing.T, s *storetest.Store) (*node, *recorder) {
	r, wrapped := &recorder{Store: s.Store}, *s
	wrapped.Store = r
	return newNode(t, &wrapped), r
}

// onScript calls do before each run of the script with that name.
func (r *recorder) onScript(name string, operation func() error) {
	r.before.Store(new(func(call store.Call) error {
		if call.Script.Name != "leaderboard/"+name {
			return nil
		}
		return operation()
	}))
}
