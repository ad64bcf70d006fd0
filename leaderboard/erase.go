package leaderboard

import (
	"context"
	"errors"
	"time"

	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store/jobs"
)

// eraseTimeout is how long other nodes wait before they resume an erasure.
const eraseTimeout = time.Minute

// errErasureCompleted stops an erasure that another caller has completed.
var errErasureCompleted = errors.New("leaderboard: erasure already completed")

// ErasePlayer deletes all data of a player: scores, metadata and stored replies on every
// board, the profile and any ban. It is idempotent. If it is interrupted,
// [Service.RunDueJobs] completes it.
func (s *Service) ErasePlayer(ctx context.Context, player string) error {
	if err := validatePlayer(player); err != nil {
		return err
	}
	job := s.buildJob(erasureJob, player, eraseTimeout)
	if err := s.jobs.Schedule(ctx, job); err != nil {
		return err
	}
	return s.runErasure(ctx, job)
}

// runErasure erases the job's player, then deletes the job unless it was rescheduled.
func (s *Service) runErasure(ctx context.Context, job jobs.Job) error {
	if err := s.deletePlayerData(ctx, job.Subject); errors.Is(err, errErasureCompleted) {
		return nil
	} else if err != nil {
		return err
	}
	// The job names the player, so the snapshot must follow its deletion. After a
	// crash between the two, the embedded store takes a snapshot by itself.
	err := s.jobs.Complete(ctx, job)
	if s.options.Erased != nil {
		s.options.Erased()
	}
	return err
}

func (s *Service) deletePlayerData(ctx context.Context, player string) error {
	// Several nodes may run one job. Once one has completed it, the others must
	// not delete what the player has stored since.
	checkPending := func(ctx context.Context) error {
		pending, err := s.jobs.IsPending(ctx, erasureJob, player)
		if err == nil && !pending {
			return errErasureCompleted
		}
		return err
	}
	if err := checkPending(ctx); err != nil {
		return err
	}
	if _, err := s.runScript(ctx, lua.MarkErasure, []string{erasureTimeKey}); err != nil {
		return err
	}
	if err := s.SetProfile(ctx, player, ""); err != nil {
		return err
	}
	err := s.forEachBoard(ctx, func(ctx context.Context, board string) error {
		if err := checkPending(ctx); err != nil {
			return err
		}
		if _, err := s.RemoveScore(ctx, board, player, ""); err != nil && !errors.Is(err, ErrBoardNotFound) {
			return err
		}
		if _, err := s.runCommand(ctx, deleteCommandScript, getRepliesKey(board, player), "UNLINK"); err != nil {
			return err
		}
		return s.deleteRetiredGenerations(ctx, board) // Last, since the board may have been deleted concurrently.
	})
	if err == nil {
		err = checkPending(ctx)
	}
	if err == nil {
		err = s.jobs.Cancel(ctx, banJob, player)
	}
	if err == nil {
		err = s.UnbanPlayer(ctx, player)
	}
	return err
}

// resumeErasures runs every pending erasure without waiting for its timeout.
func (s *Service) resumeErasures(ctx context.Context) error {
	pending, err := s.jobs.ListPending(ctx, erasureJob)
	for _, job := range pending {
		err = errors.Join(err, s.runErasure(ctx, job))
	}
	return err
}
