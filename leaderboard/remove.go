package leaderboard

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tollboard/tollboard/leaderboard/lua"
)

// RemoveScore removes a player's score from one period of a board or, if period is empty,
// from all. It returns the number of scores removed.
func (s *Service) RemoveScore(ctx context.Context, board, player, period string) (removed int, err error) {
	if err := validatePlayer(player); err != nil {
		return 0, err
	}
	err = s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
		periods, err := s.selectPeriodIDs(ctx, cached, period)
		if err != nil {
			return err
		}
		for ids := range slices.Chunk(periods, chunkSize) {
			n, err := s.removeFromPeriods(ctx, cached, player, ids, cached.getScriptKeys(ids...))
			if removed += n; err != nil {
				return err
			}
		}
		return nil
	})
	return removed, err
}

// selectPeriodIDs returns one period's id or, for no name, those of all periods.
func (s *Service) selectPeriodIDs(ctx context.Context, cached *cachedBoard, name string) ([]string, error) {
	if name == "" {
		// The open periods keep the list non-empty, so a script always checks the revision.
		stored, err := s.listMembers(ctx, cached.getPeriodsKey())
		return slices.Compact(slices.Sorted(slices.Values(append(stored, cached.openIDs...)))), err
	}
	p, err := cached.resolvePeriod(name)
	if err != nil {
		return nil, err
	}
	return []string{p.ID}, nil
}

// removeFromPeriods removes a player from the periods with these ids and keys.
func (s *Service) removeFromPeriods(ctx context.Context, cached *cachedBoard, player string, ids, keys []string) (removed int, err error) {
	response, err := s.runGuardedScript(ctx, cached, lua.Remove, keys, append([]string{player}, ids...)...)
	return int(response.Int), err
}

// forEachBoard calls visit for all boards, concurrently so that they share round trips and
// fsyncs. A board that is deleted during the iteration is skipped.
func (s *Service) forEachBoard(ctx context.Context, visit func(ctx context.Context, board string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	boards := make(chan string, chunkSize)
	for range chunkSize { // A goroutine for each board would grow a stack for each.
		group.Go(func() error {
			for board := range boards {
				if err := visit(ctx, board); err != nil && !errors.Is(err, ErrBoardNotFound) {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(boards)
		for board, err := range s.listBoardNames(ctx, "") {
			if err != nil {
				return err
			}
			select {
			case boards <- board:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}
