package leaderboard

import (
	"context"
	"errors"
	"time"

	"github.com/tollboard/tollboard/store/jobs"
)

// Job types. Their names are part of the stored format.
const (
	retentionJob = "tidy"  // Deletes a board's expired periods and retired generations.
	banJob       = "ban"   // Removes a banned player from open periods.
	erasureJob   = "erase" // Completes an interrupted erasure.
)

func (s *Service) openJobQueue() {
	s.jobs = jobs.New(s.store, jobsKey, jobs.Options{IndexKey: boardNamesKey})
	s.jobs.Register(retentionJob, s.runRetentionJob)
	s.jobs.Register(banJob, func(ctx context.Context, job jobs.Job) (jobs.Result, error) {
		return jobs.Result{}, s.enforceBan(ctx, job.Subject)
	})
	s.jobs.Register(erasureJob, func(ctx context.Context, job jobs.Job) (jobs.Result, error) {
		return jobs.Result{}, s.runErasure(ctx, job)
	})
}

func (s *Service) buildJob(jobType, subject string, delay time.Duration) jobs.Job {
	return jobs.Job{Type: jobType, Subject: subject, Due: s.store.Now().Add(delay)}
}

// Run calls [Service.RunDueJobs] immediately and then every second, until ctx is done.
func (s *Service) Run(ctx context.Context) {
	// Clearing the cache periodically frees the entries of idle boards.
	jobTicks, evictionTicks := time.Tick(time.Second), time.Tick(10*time.Minute)
	for failing := false; ; {
		err := s.RunDueJobs(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.options.Logger.Warn("leaderboard jobs failed and will be retried", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-evictionTicks:
			s.boardCache.Clear()
		case <-jobTicks:
		}
	}
}

// RunDueJobs deletes expired periods and completes the board deletions, bans and
// erasures that are due. The first call also resumes all pending erasures.
func (s *Service) RunDueJobs(ctx context.Context) (err error) {
	if !s.erasuresResumed.Load() {
		err = s.resumeErasures(ctx)
		s.erasuresResumed.Store(err == nil)
	}
	return errors.Join(err, s.jobs.RunDueJobs(ctx))
}
