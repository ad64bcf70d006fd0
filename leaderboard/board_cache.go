package leaderboard

import (
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store"
)

// boardState is what is stored about a board, as JSON.
type boardState struct {
	Definition Definition    `json:"definition"`
	Generation string        `json:"generation"`
	Seasons    seasonHistory `json:"seasons"`
}

// cachedBoard is an immutable copy of a board's state, with the keys and arguments derived
// from it. It is valid until the board's revision changes or a period ends.
type cachedBoard struct {
	generation
	boardState
	revision string
	now      time.Time
	zone     *time.Location

	codec      scoreCodec
	scoreWidth string
	addBounds  string

	openPeriods    []keyedPeriod // The current period of each kind.
	openIDs        []string
	openKeys       []string  // KEYS for all of them.
	expiresAt      time.Time // The earliest end of a calendar period, or zero.
	validityWindow string    // The interval in which all are current, encoded for lua/revision.lua.
}

// errStale means that a script found the cached board stale, and changed nothing.
var errStale = errors.New("leaderboard: stale cached board")

// maxAttempts bounds how often a call is retried on a reloaded board.
const maxAttempts = 50

// withCachedBoard calls operation with the cached board, and retries with a reloaded one
// if that is stale. It also retries after a rejection, which a stale definition may have
// caused.
func (s *Service) withCachedBoard(ctx context.Context, name string, operation func(*cachedBoard) error) error {
	cacheEntry, ok := s.boardCache.Load(name)
	if !ok {
		return s.withReloadedBoard(ctx, name, operation)
	}
	err := operation(cacheEntry.(*cachedBoard))
	if err == nil {
		return nil
	}
	for _, retryable := range []error{errStale, apierror.Invalid, apierror.NotFound, apierror.Conflict} {
		if errors.Is(err, retryable) {
			return s.withReloadedBoard(ctx, name, operation)
		}
	}
	return err
}

// withReloadedBoard is withCachedBoard, but always loads the board from the store first.
func (s *Service) withReloadedBoard(ctx context.Context, name string, operation func(*cachedBoard) error) error {
	return retryWhileStale(name, func() error {
		cached, err := s.loadBoard(ctx, name)
		if err != nil {
			return err
		}
		return operation(cached)
	})
}

func retryWhileStale(name string, attempt func() error) error {
	for range maxAttempts {
		if err := attempt(); !errors.Is(err, errStale) {
			return err
		}
	}
	return ErrRevisionConflict.Errorf("leaderboard %q: revision conflict after %d attempts; retry the request", name, maxAttempts)
}

// loadBoard reads a board's state and caches it. It migrates a state that lists more than
// maxRecentSeasons. If the store rejects that write, the state is used unchanged, and the
// next load retries.
func (s *Service) loadBoard(ctx context.Context, name string) (*cachedBoard, error) {
	cached, err := s.readBoard(ctx, name)
	if err != nil || len(cached.Seasons.Recent) <= maxRecentSeasons {
		return cached, err
	}
	if err := s.replaceState(ctx, name, cached.revision, cached.boardState); err != nil {
		s.options.Logger.Debug("season migration postponed", "leaderboard", name, "error", err)
	}
	return s.readBoard(ctx, name)
}

func (s *Service) readBoard(ctx context.Context, name string) (*cachedBoard, error) {
	response, err := s.store.Run(ctx, store.Call{Script: lua.LoadState, Keys: []string{getRevisionKey(name), getStateKey(name)}})
	if err != nil {
		return nil, err
	}
	seconds, micros, revision, stored := response.Items[0].Int, response.Items[1].Int, response.Items[2].Text, response.Items[3].Text
	if revision == "" {
		s.boardCache.Delete(name)
		return nil, ErrBoardNotFound.Errorf("leaderboard %.130q is not defined", name)
	}
	var st boardState
	if err := json.Unmarshal([]byte(stored), &st); err != nil {
		return nil, fmt.Errorf("state of leaderboard %q: %w", name, err)
	}
	cached, err := newCachedBoard(strings.Clone(name), strings.Clone(revision), st, time.Unix(seconds, micros*1000))
	if err != nil {
		return nil, err
	}
	s.boardCache.Store(cached.board, cached)
	return cached, nil
}

func newCachedBoard(name, revision string, st boardState, now time.Time) (*cachedBoard, error) {
	zone, err := calendar.LoadZone(st.Definition.Timezone)
	if err != nil {
		return nil, err
	}
	cached := &cachedBoard{
		generation: generation{name, st.Generation},
		boardState: st,
		revision:   revision,
		now:        now,
		zone:       zone,
		codec:      newScoreCodec(st.Definition.Columns),
	}
	cached.scoreWidth = strconv.Itoa(cached.codec.getScoreWidth())
	if st.Definition.Operator == Add {
		cached.addBounds = cached.codec.encodeAddBounds()
	}

	var from time.Time
	for _, kind := range st.Definition.Periods {
		p, _ := cached.getPeriodAtOffset(kind, 0)
		cached.openPeriods, cached.openIDs = append(cached.openPeriods, keyedPeriod{p, cached.getScriptKeys(p.ID)}), append(cached.openIDs, p.ID)
		if p.End.IsZero() {
			continue
		}
		if p.Start.After(from) {
			from = p.Start
		}
		if cached.expiresAt.IsZero() || p.End.Before(cached.expiresAt) {
			cached.expiresAt = p.End
		}
	}
	if cached.openKeys = cached.openPeriods[0].keys; len(cached.openPeriods) > 1 {
		cached.openKeys = cached.getScriptKeys(cached.openIDs...)
	}
	if !cached.expiresAt.IsZero() {
		cached.validityWindow = encodeSecond(from) + encodeSecond(cached.expiresAt)
	}
	return cached, nil
}

func encodeSecond(t time.Time) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(max(0, t.Unix())))[3:])
}

// buildCall returns a call of a script that checks the revision as lua/revision.lua describes. The arguments are
// stored in buffer if it has enough capacity.
func (cached *cachedBoard) buildCall(buffer []string, script *store.Script, keys []string, args ...string) store.Call {
	buffer = append(slices.Grow(buffer[:0], 3+len(args)), cached.revision, cached.validityWindow, string(cached.Definition.Ranking))
	return store.Call{Script: script, Keys: keys, Args: append(buffer, args...)}
}

// argBuffer holds the arguments of any call on one player or one page.
type argBuffer [10]string

var argBufferPool = sync.Pool{New: func() any { return new(argBuffer) }}

// runGuardedScript runs a script that checks the revision as lua/revision.lua describes.
func (s *Service) runGuardedScript(ctx context.Context, cached *cachedBoard, script *store.Script, keys []string, args ...string) (reply.Value, error) {
	buffer := argBufferPool.Get().(*argBuffer)
	defer argBufferPool.Put(buffer)
	return convertNullToStale(s.store.Run(ctx, cached.buildCall(buffer[:], script, keys, args...)))
}

// convertNullToStale converts the null response of a script's revision check to errStale.
func convertNullToStale(response reply.Value, err error) (reply.Value, error) {
	if err == nil && response.Kind == reply.KindNull {
		err = errStale
	}
	return response, err
}
