package storetest

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// DifferentialStore runs every call three times: compiled, on gopher-lua and on
// Valkey. It fails its test if a compiled script's reply or keys differ between them.
// Callers get the compiled result. Its Data and ScanUsage reach only that store.
type DifferentialStore struct {
	*Store
	t          testing.TB
	references map[string]*Store

	mu sync.Mutex
	// interpreted holds, by name, each compiled script that has run, without its Go form.
	interpreted map[string]*store.Script
	usedKeys    map[string]bool
}

// OpenDifferential returns an empty [DifferentialStore]. The test must not advance
// its clock during a call. To step it back past an expiry time, use [DifferentialStore.AdvanceClock].
func OpenDifferential(t testing.TB) *DifferentialStore {
	t.Helper()
	return &DifferentialStore{
		Store: OpenEmbedded(t), t: t, interpreted: map[string]*store.Script{}, usedKeys: map[string]bool{},
		references: map[string]*Store{"gopher-lua": OpenEmbedded(t), "Valkey": OpenValkey(t)},
	}
}

// Run implements [store.Store].
func (s *DifferentialStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx = context.WithoutCancel(ctx) // A call must reach all three stores or none.
	result, err := s.Store.Run(ctx, call)
	for _, key := range call.Keys {
		s.usedKeys[strings.Clone(key)] = true
	}
	isCompiled := call.Script.Compiled != nil
	if name := call.Script.Name; isCompiled {
		if s.interpreted[name] == nil {
			s.interpreted[name] = store.NewScript(name, call.Script.Source)
		}
		call.Script = s.interpreted[name]
	}
	for name, reference := range s.references {
		reference.Clock.Set(s.Clock.Now())
		expected, expectedErr := reference.Run(ctx, call)
		if isCompiled && !s.t.Failed() {
			description := []any{"%s against %s, with keys %q and arguments %q", call.Script.Name, name, call.Keys, call.Args}
			assert.Equal(s.t, formatResult(expected, expectedErr), formatResult(result, err), description...)
			assert.Equal(s.t, s.dumpKeys(ctx, reference, call.Keys), s.dumpKeys(ctx, s.Store, call.Keys), description...)
		}
	}
	return result, err
}

// RunBatch implements [store.Store].
func (s *DifferentialStore) RunBatch(ctx context.Context, calls []store.Call) []store.Result {
	results := make([]store.Result, len(calls))
	for i, call := range calls {
		results[i].Value, results[i].Err = s.Run(ctx, call)
	}
	return results
}

var deleteExpiredScript = store.NewScript("delete_expired", "#!lua", `
return redis.call('EXISTS', KEYS[1]) == 0 and redis.call('DEL', KEYS[1])`)

// AdvanceClock moves the clock by elapsed. Before a backward step it deletes the expired
// keys, since only those that a store's background sweep had not reached would reappear.
func (s *DifferentialStore) AdvanceClock(elapsed time.Duration) {
	s.t.Helper()
	if elapsed < 0 {
		s.mu.Lock()
		keys := slices.Collect(maps.Keys(s.usedKeys))
		s.mu.Unlock()
		for _, key := range keys {
			_, err := s.Run(s.t.Context(), store.Call{Script: deleteExpiredScript, Keys: []string{key}})
			require.NoError(s.t, err)
		}
	}
	s.Clock.Advance(elapsed)
}

// formatResult keeps only an error's code, since its text may hold a Lua line number.
func formatResult(result reply.Value, err error) string {
	if err != nil {
		code, _, _ := strings.Cut(err.Error(), " ")
		return "error " + code
	}
	return result.String()
}

var dumpScript = store.NewScript("dump", "#!lua flags=no-writes", `
local dump = {}
for i, key in ipairs(KEYS) do
  local kind, items = redis.call('TYPE', key).ok, {}
  if kind == 'string' then
    items = {redis.call('GET', key)}
  elseif kind == 'list' then
    items = redis.call('LRANGE', key, 0, -1)
  elseif kind == 'zset' then
    items = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
  elseif kind == 'set' then
    items = redis.call('SMEMBERS', key)
  elseif kind == 'hash' then
    for j, field in ipairs(redis.call('HKEYS', key)) do items[j] = field .. '=' .. redis.call('HGET', key, field) end
  end
  dump[i] = {kind, redis.call('PEXPIRETIME', key), items}
end
return dump`)

// dumpKeys returns each key's type, expiry time and content.
func (s *DifferentialStore) dumpKeys(ctx context.Context, source *Store, keys []string) string {
	dump, err := source.Run(ctx, store.Call{Script: dumpScript, Keys: keys})
	assert.NoError(s.t, err)
	for _, key := range dump.Items {
		if kind := key.Items[0].Text; kind == "set" || kind == "hash" {
			slices.SortFunc(key.Items[2].Items, func(a, b reply.Value) int { return strings.Compare(a.Text, b.Text) })
		}
	}
	return dump.String()
}

// RequireAllScriptsCompared fails the test unless every script among the Lua files
// of a directory has run.
func (s *DifferentialStore) RequireAllScriptsCompared(directory string) {
	s.t.Helper()
	paths, err := filepath.Glob(filepath.Join(directory, "*.lua"))
	require.NoError(s.t, err)
	require.NotEmpty(s.t, paths)
	s.mu.Lock()
	defer s.mu.Unlock()
	var compared []string
	for name := range s.interpreted {
		compared = append(compared, path.Base(name)+".lua")
	}
	for _, file := range paths {
		source, err := os.ReadFile(file)
		require.NoError(s.t, err)
		if bytes.HasPrefix(source, []byte("#!lua")) {
			assert.Contains(s.t, compared, filepath.Base(file))
		}
	}
}
