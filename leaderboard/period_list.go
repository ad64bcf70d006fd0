package leaderboard

import (
	"cmp"
	"context"
	"slices"

	"github.com/tollboard/tollboard/leaderboard/lua"
)

// listStoredPeriods returns the periods that hold scores.
func (s *Service) listStoredPeriods(ctx context.Context, cached *cachedBoard) ([]Period, error) {
	ids, err := s.listMembers(ctx, cached.getPeriodsKey())
	periods := make([]Period, len(ids))
	for i, id := range ids {
		var exists bool
		if periods[i], _, exists = cached.parsePeriod(id); !exists {
			return nil, errStale // A season that began after the cached board.
		}
	}
	return periods, err
}

// PeriodSummary is a period and the number of its players.
type PeriodSummary struct {
	Period
	Total int
}

// ListPeriods returns a board's current periods and the past ones that hold scores,
// grouped by kind and newest first. It returns up to limit periods that follow the id
// after, and reports whether more exist.
func (s *Service) ListPeriods(ctx context.Context, board, after string, limit int) (list []PeriodSummary, more bool, err error) {
	if limit, err = resolvePageSize(limit, MaxPageSize); err != nil {
		return nil, false, err
	}
	err = s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
		periods, err := s.listStoredPeriods(ctx, cached)
		if err != nil {
			return err
		}
		periods = slices.DeleteFunc(periods, func(p Period) bool { return !p.Closed || cached.isExpired(p, cached.Definition.KeepPeriods) })
		for _, p := range cached.openPeriods {
			periods = append(periods, p.Period)
		}
		order := func(a, b Period) int {
			kinds := cached.Definition.Periods
			return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), compareAge(b, a))
		}
		slices.SortFunc(periods, order)
		if after != "" {
			last, _, exists := cached.parsePeriod(after)
			if !exists {
				return errInvalidCursor
			}
			periods = slices.DeleteFunc(periods, func(p Period) bool { return order(p, last) <= 0 })
		}
		more, periods = len(periods) > limit, periods[:min(limit, len(periods))]
		var archived []*Period
		for i := range periods {
			if periods[i].isArchivedSeason() {
				archived = append(archived, &periods[i])
			}
		}
		if err := s.loadSeasonTimes(ctx, cached, archived); err != nil {
			return err
		}

		totals, err := s.runGuardedScript(ctx, cached, lua.CountPlayers, cached.getScriptKeys(getPeriodIDs(periods)...))
		list = make([]PeriodSummary, len(totals.Items))
		for i, total := range totals.Items {
			list[i] = PeriodSummary{periods[i], int(total.Int)}
		}
		return err
	})
	return list, more, err
}

func getPeriodIDs(periods []Period) []string {
	ids := make([]string, len(periods))
	for i, p := range periods {
		ids[i] = p.ID
	}
	return ids
}

// DeletePeriod deletes all scores of one period. An open period continues to accept posts.
func (s *Service) DeletePeriod(ctx context.Context, board, name string) error {
	return s.withReloadedBoard(ctx, board, func(cached *cachedBoard) error {
		p, err := cached.resolvePeriod(name)
		if err != nil {
			return err
		}
		return s.deletePeriods(ctx, cached, []string{p.ID})
	})
}
