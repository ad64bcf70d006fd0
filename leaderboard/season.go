package leaderboard

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollboard/tollboard/leaderboard/lua"
)

// maxRecentSeasons bounds the start times in a board's state, which is read
// and written as one value. Earlier ones are archived in a hash.
const maxRecentSeasons = 32

// seasonHistory is the part of a board's state that describes its seasons.
// Its JSON form is the array of start times until some are archived.
type seasonHistory struct {
	// ArchivedCount is the number of seasons that precede Recent.
	ArchivedCount int `json:"archived"`
	// FirstStart is the start of season 1, which is the board's creation time.
	FirstStart time.Time `json:"first"`
	// Recent holds the start times of the latest seasons, and is never empty.
	Recent []time.Time `json:"recent"`
}

// archivedSeasonHistory is seasonHistory without its JSON methods.
type archivedSeasonHistory seasonHistory

func newSeasonHistory(starts ...time.Time) seasonHistory {
	return seasonHistory{FirstStart: starts[0], Recent: starts}
}

func (h seasonHistory) MarshalJSON() ([]byte, error) {
	if h.ArchivedCount == 0 {
		return json.Marshal(h.Recent)
	}
	return json.Marshal(archivedSeasonHistory(h))
}

func (h *seasonHistory) UnmarshalJSON(data []byte) error {
	var starts []time.Time
	if json.Unmarshal(data, &starts) != nil || len(starts) == 0 {
		return json.Unmarshal(data, (*archivedSeasonHistory)(h))
	}
	*h = newSeasonHistory(starts...)
	return nil
}

func (h seasonHistory) countSeasons() int { return h.ArchivedCount + len(h.Recent) }

// getSeason returns the season with that number, if it has begun. The times of
// an archived season are zero: see loadSeasonTimes.
func (cached *cachedBoard) getSeason(number int) (Period, bool) {
	count := cached.Seasons.countSeasons()
	if number < 1 || number > count {
		return Period{}, false
	}
	p := Period{ID: "S" + strconv.Itoa(number), Kind: Season, Closed: number < count}
	if index := number - 1 - cached.Seasons.ArchivedCount; index >= 0 {
		if p.Start = cached.Seasons.Recent[index].In(cached.zone); p.Closed {
			p.End = cached.Seasons.Recent[index+1].In(cached.zone)
		}
	}
	return p, true
}

func (p *Period) isArchivedSeason() bool { return p.Kind == Season && p.Start.IsZero() }

// loadPeriod is resolvePeriod, and also loads the times of an archived season.
func (s *Service) loadPeriod(ctx context.Context, cached *cachedBoard, name string) (*keyedPeriod, error) {
	p, err := cached.resolvePeriod(name)
	if err == nil && p.isArchivedSeason() {
		err = s.loadSeasonTimes(ctx, cached, []*Period{&p.Period})
	}
	return p, err
}

// loadSeasonTimes sets Start and End of archived seasons.
func (s *Service) loadSeasonTimes(ctx context.Context, cached *cachedBoard, seasons []*Period) error {
	for chunk := range slices.Chunk(seasons, chunkSize) {
		args := []string{"HMGET"}
		for _, p := range chunk {
			args = append(args, p.ID)
		}
		values, err := s.readStrings(ctx, cached.getSeasonsKey(), args...)
		if err != nil {
			return err
		}
		for i, value := range values {
			if value == "" {
				return errStale // The board was deleted.
			}
			var start, end int64
			if _, err := fmt.Sscan(value, &start, &end); err != nil {
				return fmt.Errorf("season %s of leaderboard %q: %w", chunk[i].ID, cached.board, err)
			}
			chunk[i].Start, chunk[i].End = time.UnixMicro(start).In(cached.zone), time.UnixMicro(end).In(cached.zone)
		}
	}
	return nil
}

// archiveSeasons copies the closed seasons of an oversized history to the hash,
// and returns the history without them. The hash is not read for them until the
// caller stores that history, so an interruption changes nothing.
func (s *Service) archiveSeasons(ctx context.Context, g generation, revision string, h seasonHistory) (seasonHistory, error) {
	const seasonsPerCall = 256
	if len(h.Recent) <= maxRecentSeasons {
		return h, nil
	}
	for len(h.Recent) > 1 {
		args, count := []string{revision}, min(seasonsPerCall, len(h.Recent)-1)
		for i := range count {
			args = append(args, "S"+strconv.Itoa(h.ArchivedCount+i+1), fmt.Sprint(h.Recent[i].UnixMicro(), h.Recent[i+1].UnixMicro()))
		}
		if _, err := convertNullToStale(s.runScript(ctx, lua.ArchiveSeasons, []string{getRevisionKey(g.board), g.getSeasonsKey()}, args...)); err != nil {
			return h, err
		}
		h.ArchivedCount, h.Recent = h.ArchivedCount+count, h.Recent[count:]
	}
	return h, nil
}

// StartSeason closes a board's current season and returns the next. Unless closing is
// empty it must be the current season's id, so that a retry returns [ErrSeasonMismatch]
// instead of starting another season. A board without seasons returns
// [ErrSeasonsDisabled].
func (s *Service) StartSeason(ctx context.Context, board, closing string) (started Period, err error) {
	err = s.withReloadedBoard(ctx, board, func(cached *cachedBoard) error {
		if !slices.Contains(cached.Definition.Periods, Season) {
			return ErrSeasonsDisabled.Errorf("this board has no seasons: add season to its periods")
		}
		if current, _ := cached.getPeriodAtOffset(Season, 0); closing != "" && !strings.EqualFold(closing, current.ID) {
			return ErrSeasonMismatch.Errorf("closing: the current season is %s, not %.40q", current.ID, closing)
		}
		next := *cached
		next.Seasons.Recent = append(slices.Clip(cached.Seasons.Recent), cached.now.UTC())
		started, _ = next.getPeriodAtOffset(Season, 0)
		return s.replaceState(ctx, board, cached.revision, next.boardState)
	})
	return started, err
}
