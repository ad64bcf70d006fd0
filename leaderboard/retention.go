package leaderboard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/jobs"
)

// retentionDelay exceeds the duration of the change that schedules a retention job.
const retentionDelay = time.Minute

// scheduleRetention schedules the board's retention job and adds the board to the name index.
func (s *Service) scheduleRetention(ctx context.Context, board string) error {
	return s.jobs.ScheduleAndIndex(ctx, s.buildJob(retentionJob, board, retentionDelay))
}

// runRetentionJob deletes a board's retired generations and expired periods, and
// reschedules itself for when the next period expires.
func (s *Service) runRetentionJob(ctx context.Context, job jobs.Job) (result jobs.Result, err error) {
	board := job.Subject
	if err := s.deleteRetiredGenerations(ctx, board); err != nil {
		return result, err
	}
	err = s.withReloadedBoard(ctx, board, func(cached *cachedBoard) error {
		if cached.Definition.KeepPeriods == 0 {
			return nil
		}
		if !cached.expiresAt.IsZero() {
			result.NextDue = cached.expiresAt.Add(retentionDelay) // Avoids the load peak at a period boundary.
		}
		_, err := s.deleteExpiredPeriods(ctx, cached)
		return err
	})
	if !errors.Is(err, ErrBoardNotFound) {
		return result, err
	}
	// Erasure visits only indexed boards, so a deleted one stays indexed until its replies expire.
	ttl, err := s.runCommand(ctx, readCommandScript, getRepliesMarkerKey(board), "PTTL")
	if ttl.Int >= 0 {
		return jobs.Result{NextDue: s.store.Now().Add(time.Duration(ttl.Int)*time.Millisecond + time.Second)}, err
	}
	return jobs.Result{RemoveFromIndex: true}, err
}

// deleteExpiredPeriods deletes the periods past a board's retention, and returns the rest.
func (s *Service) deleteExpiredPeriods(ctx context.Context, cached *cachedBoard) (kept []Period, err error) {
	stored, err := s.listStoredPeriods(ctx, cached)
	if err != nil {
		return nil, err
	}
	var expiredIDs []string
	for _, p := range stored {
		if cached.isExpired(p, cached.Definition.KeepPeriods) {
			expiredIDs = append(expiredIDs, p.ID)
		} else {
			kept = append(kept, p)
		}
	}
	return kept, s.deletePeriods(ctx, cached, expiredIDs)
}

// deletePeriods unlinks periods, or returns errStale if cached is stale.
func (s *Service) deletePeriods(ctx context.Context, cached *cachedBoard, periods []string) error {
	for ids := range slices.Chunk(periods, chunkSize) {
		if _, err := s.runGuardedScript(ctx, cached, lua.DropPeriods, cached.getScriptKeys(ids...), ids...); err != nil {
			return err
		}
	}
	return nil
}

// deleteRetiredGenerations deletes the remaining keys of deleted boards with this name.
func (s *Service) deleteRetiredGenerations(ctx context.Context, board string) error {
	retired, err := s.listMembers(ctx, getRetiredKey(board))
	if err != nil {
		return err
	}
	for _, id := range retired {
		if err := s.deleteGeneration(ctx, generation{board, id}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) deleteGeneration(ctx context.Context, g generation) error {
	periods, err := s.listMembers(ctx, g.getPeriodsKey())
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(periods, chunkSize) {
		if _, err := s.store.Run(ctx, store.Call{Script: lua.PurgePeriods, Keys: g.getScriptKeys(ids...), Args: ids}); err != nil {
			return err
		}
	}
	if _, err := s.runCommand(ctx, deleteCommandScript, g.getSeasonsKey(), "UNLINK"); err != nil {
		return err
	}
	_, err = s.runCommand(ctx, deleteCommandScript, getRetiredKey(g.board), "SREM", g.id)
	return err
}
