package storetest

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/store"
)

//go:embed clock.lua
var preludeSource string

// prelude is on one line, so that a script's errors keep their line numbers.
var prelude = regexp.MustCompile(`(?m)^--.*\n|\n`).ReplaceAllString(preludeSource, " ")

// fakeClockStore runs scripts on a real server as if it read a fake clock.
type fakeClockStore struct {
	store.Store
	clock   *clock.Fake
	scripts sync.Map // *store.Script → the same with the prelude
}

func (c *fakeClockStore) Now() time.Time { return c.clock.Now() }

func (c *fakeClockStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	return c.Store.Run(ctx, c.wrapCall(call))
}

func (c *fakeClockStore) RunBatch(ctx context.Context, calls []store.Call) []store.Result {
	wrapped := make([]store.Call, len(calls))
	for i, call := range calls {
		wrapped[i] = c.wrapCall(call)
	}
	return c.Store.RunBatch(ctx, wrapped)
}

func (c *fakeClockStore) wrapCall(call store.Call) store.Call {
	script, ok := c.scripts.Load(call.Script)
	if !ok {
		// The prelude deletes expired keys, even for a script that only reads.
		shebang, body, _ := strings.Cut(call.Script.Source, "\n")
		if call.Script.ReadOnly {
			shebang = "#!lua flags=allow-oom"
		}
		script, _ = c.scripts.LoadOrStore(call.Script, store.NewScript(call.Script.Name, shebang, prelude+body))
	}
	now := c.clock.Now()
	call.Script = script.(*store.Script)
	call.Args = append(slices.Clip(call.Args), strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
	return call
}
