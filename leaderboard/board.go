package leaderboard

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store"
)

// Board describes a leaderboard.
type Board struct {
	Name string `json:"name"`
	// Definition has all defaults applied.
	Definition
	CreatedAt time.Time `json:"created_at"`
}

func (st boardState) describeBoard(name string) Board {
	d := st.Definition
	d.Columns, d.Periods = slices.Clone(d.Columns), slices.Clone(d.Periods) // The cache shares them.
	return Board{Name: name, Definition: d, CreatedAt: st.Seasons.FirstStart}
}

// Define creates a board or replaces its definition, and reports whether it was created.
// It is idempotent. It returns [ErrInvalidRequest] for an invalid name or definition, and
// [ErrIncompatibleDefinition] for a change that would reorder or delete stored scores.
func (s *Service) Define(ctx context.Context, name string, d Definition) (board Board, created bool, err error) {
	if err := ValidateName(name); err != nil {
		return Board{}, false, err
	}
	if d, err = d.validateAndNormalize(); err != nil {
		return Board{}, false, err
	}
	var next boardState
	err = retryWhileStale(name, func() error {
		cached, err := s.loadBoard(ctx, name)
		if created = errors.Is(err, ErrBoardNotFound); created {
			next = boardState{d, generateID(), newSeasonHistory(s.store.Now().UTC().Truncate(time.Microsecond))}
			return s.replaceState(ctx, name, "", next)
		}
		if err != nil {
			return err
		}
		next = boardState{d, cached.Generation, cached.Seasons}
		if reflect.DeepEqual(d, cached.Definition) {
			return nil
		}
		kept, err := s.deleteExpiredPeriods(ctx, cached)
		if err != nil {
			return err
		}
		if err := cached.checkCompatibility(d, kept); err != nil {
			return err
		}
		return s.replaceState(ctx, name, cached.revision, next, strconv.Itoa(len(kept)))
	})
	if err != nil {
		return Board{}, false, err
	}
	return next.describeBoard(name), created, nil
}

// checkCompatibility returns an error if next would reorder or delete the scores of a
// stored period.
func (cached *cachedBoard) checkCompatibility(next Definition, stored []Period) error {
	sameEncoding := func(a, b Column) bool { return a.Order == b.Order && a.Decimals == b.Decimals }
	const remediation = "export them to a new board, or delete their periods first"
	for _, p := range stored {
		switch {
		case !slices.EqualFunc(next.Columns, cached.Definition.Columns, sameEncoding):
			return ErrIncompatibleDefinition.Errorf("columns: their number, order and decimals are fixed by the scores in %s: %s", p.ID, remediation)
		case (next.Ranking == Dense) != (cached.Definition.Ranking == Dense):
			return ErrIncompatibleDefinition.Errorf("ranking: the scores in %s cannot change to or from dense: %s", p.ID, remediation)
		case !slices.Contains(next.Periods, p.Kind):
			return ErrIncompatibleDefinition.Errorf("periods: removing %s would delete the scores in %s: %s", p.Kind, p.ID, remediation)
		case next.Timezone != cached.Definition.Timezone && p.Kind != All && p.Kind != Season:
			return ErrIncompatibleDefinition.Errorf("timezone: the scores in %s were assigned to periods in %s: %s", p.ID, cached.Definition.Timezone, remediation)
		case cached.isExpired(p, next.KeepPeriods):
			return ErrIncompatibleDefinition.Errorf("keep_periods: %d would delete the scores in %s: %s", next.KeepPeriods, p.ID, remediation)
		}
	}
	return nil
}

// replaceState replaces a board's state if it is still at that revision and, where one is
// given, the board still has that number of stored periods.
func (s *Service) replaceState(ctx context.Context, name, revision string, next boardState, storedPeriods ...string) (err error) {
	if next.Seasons, err = s.archiveSeasons(ctx, generation{name, next.Generation}, revision, next.Seasons); err != nil {
		return err
	}
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := s.scheduleRetention(ctx, name); err != nil {
		return err
	}
	_, err = convertNullToStale(s.store.Run(ctx, store.Call{
		Script: lua.ReplaceState,
		Keys:   append(generation{name, next.Generation}.getScriptKeys(), getStateKey(name)),
		Args:   append([]string{revision, generateID(), string(encoded)}, storedPeriods...),
	}))
	return err
}

// generateID returns 60 random bits as text.
func generateID() string { return rand.Text()[:12] }

// GetBoard returns a board's definition, or [ErrBoardNotFound].
func (s *Service) GetBoard(ctx context.Context, name string) (Board, error) {
	cached, err := s.loadBoard(ctx, name)
	if err != nil {
		return Board{}, err
	}
	return cached.describeBoard(cached.board), nil
}

// ListBoards yields, in byte order, the boards whose names are greater than after and for
// which include returns true. An error ends the sequence.
func (s *Service) ListBoards(ctx context.Context, after string, include func(name string) bool) iter.Seq2[Board, error] {
	return func(yield func(Board, error) bool) {
		for name, err := range s.listBoardNames(ctx, after) {
			var board Board
			if err == nil {
				if !include(name) {
					continue
				}
				board, err = s.GetBoard(ctx, name)
			}
			if !errors.Is(err, ErrBoardNotFound) && (!yield(board, err) || err != nil) {
				return
			}
		}
	}
}

// listBoardNames yields the indexed names greater than after, which may include recently
// deleted boards.
func (s *Service) listBoardNames(ctx context.Context, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for {
			names, err := s.readStrings(ctx, boardNamesKey, "ZRANGEBYLEX", "("+after, "+", "LIMIT", "0", strconv.Itoa(chunkSize))
			if err != nil {
				yield("", err)
				return
			}
			for _, after = range names {
				if !yield(after, nil) {
					return
				}
			}
			if len(names) < chunkSize {
				return
			}
		}
	}
}

// Delete deletes a board with all of its scores, or returns [ErrBoardNotFound]. The board
// becomes invisible immediately, and its keys are then unlinked in chunks.
func (s *Service) Delete(ctx context.Context, name string) error {
	return s.withReloadedBoard(ctx, name, func(cached *cachedBoard) error {
		if err := s.scheduleRetention(ctx, name); err != nil {
			return err
		}
		_, err := convertNullToStale(s.store.Run(ctx, store.Call{
			Script: lua.RetireBoard,
			Keys:   []string{getRevisionKey(name), getRetiredKey(name), getStateKey(name)},
			Args:   []string{cached.revision, cached.Generation},
		}))
		if err != nil {
			return err
		}
		s.boardCache.Delete(name)
		return s.deleteRetiredGenerations(ctx, name)
	})
}
