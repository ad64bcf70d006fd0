package leaderboard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/internal/number"
)

// Period is a time interval with its own ranking.
//
// Methods accept a period's id; a kind, which means the current period of that kind; a
// kind and an offset, as in "week-1"; or "", which means the current period of the board's
// first kind.
type Period struct {
	// ID is all, S3, 2027, 2027-01, 2026-W53, 2027-01-02 or 2027-01-02T16.
	ID   string
	Kind Kind
	// Start and End are zero where there is none: all time has neither, and a
	// season has no end until the next begins.
	Start, End time.Time
	// Closed periods reject posts.
	Closed bool
}

// keyedPeriod is a Period with the KEYS of the scripts that work on it.
type keyedPeriod struct {
	Period
	keys []string
}

// getPeriodAtOffset returns the period that is n before the current one, if there was one.
func (cached *cachedBoard) getPeriodAtOffset(kind Kind, n int) (Period, bool) {
	switch kind {
	case All:
		return Period{ID: string(All), Kind: All}, n == 0
	case Season:
		return cached.getSeason(cached.Seasons.countSeasons() - n)
	}
	p := calendar.Unit(kind).GetPeriod(cached.now, cached.zone).Add(-n)
	return cached.convertCalendarPeriod(p), p.End.Unix() > 0 // "year-2026" is a mistyped id, and must not resolve to year 1.
}

func (cached *cachedBoard) convertCalendarPeriod(p calendar.Period) Period {
	return Period{ID: p.ID(), Kind: Kind(p.Unit), Start: p.Start, End: p.End, Closed: !cached.now.Before(p.End)}
}

// parsePeriod parses a period name. kind is empty if the syntax is invalid; exists is
// false if the season or offset is out of range.
func (cached *cachedBoard) parsePeriod(name string) (p Period, kind Kind, exists bool) {
	name = strings.ToLower(name)
	kindName, count, hasOffset := strings.Cut(name, "-")
	if kind = Kind(kindName); slices.Contains(periodKinds, kind) {
		n, ok := number.ParseInt(count)
		if hasOffset && (!ok || n < 0 || n > MaxKeepPeriods) {
			return Period{}, "", false
		}
		p, exists = cached.getPeriodAtOffset(kind, int(n))
		return p, kind, exists
	}
	if n, ok := number.ParseInt(strings.TrimPrefix(name, "s")); ok && name[0] == 's' {
		p, exists = cached.getSeason(int(n))
		return p, Season, exists
	}
	if dated, ok := calendar.ParseID(name, cached.zone); ok {
		return cached.convertCalendarPeriod(dated), Kind(dated.Unit), true
	}
	return Period{}, "", false
}

// resolvePeriod returns the named period if it has started and is within retention.
func (cached *cachedBoard) resolvePeriod(name string) (*keyedPeriod, error) {
	for i := range cached.openPeriods {
		if p := &cached.openPeriods[i]; name == "" || name == p.ID || name == string(p.Kind) {
			return p, nil
		}
	}
	p, kind, exists := cached.parsePeriod(name)
	switch {
	case kind == "":
		return nil, ErrInvalidRequest.Errorf("period: must be a kind (week, week-1) or an id (2027-01-02, 2026-W53, S3), got %.40q", name)
	case !slices.Contains(cached.Definition.Periods, kind):
		return nil, ErrInvalidRequest.Errorf("period: this board has no %s periods, only %v", kind, cached.Definition.Periods)
	case !exists || kind != Season && p.Start.After(cached.now):
		return nil, ErrPeriodNotFound.Errorf("period: %s does not exist or has not started", name)
	case cached.isExpired(p, cached.Definition.KeepPeriods):
		return nil, ErrPeriodNotFound.Errorf("period: %s has expired: keep_periods is %d", p.ID, cached.Definition.KeepPeriods)
	}
	return &keyedPeriod{p, cached.getScriptKeys(p.ID)}, nil
}

// isExpired reports whether p is older than the keep latest closed periods.
func (cached *cachedBoard) isExpired(p Period, keep int) bool {
	if keep == 0 || !p.Closed {
		return false
	}
	oldest, ok := cached.getPeriodAtOffset(p.Kind, keep)
	return ok && compareAge(p, oldest) < 0
}

// compareAge orders periods of one kind, oldest first.
func compareAge(a, b Period) int {
	return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
}

// loadBoardAndPeriod resolves a period name once, so that a long operation keeps its
// period across a period boundary.
func (s *Service) loadBoardAndPeriod(ctx context.Context, board, name string) (*cachedBoard, *keyedPeriod, error) {
	cached, err := s.loadBoard(ctx, board)
	if err != nil {
		return nil, nil, err
	}
	p, err := cached.resolvePeriod(name)
	return cached, p, err
}
