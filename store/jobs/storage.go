package jobs

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

var (
	//go:embed schedule.lua
	scheduleSource string
	//go:embed complete.lua
	completeSource string
	//go:embed command.lua
	commandSource string

	// Writes are allowed when memory is full, because deletions start with a job.
	scheduleScript = store.NewScript("jobs/schedule", "#!lua flags=allow-oom", scheduleSource)
	completeScript = store.NewScript("jobs/complete", "#!lua flags=allow-oom", completeSource)
	deleteScript   = store.NewScript("jobs/command", "#!lua flags=allow-oom", commandSource)
	readScript     = store.NewScript("jobs/command", "#!lua flags=no-writes", commandSource)
)

// Schedule stores a job durably, even if the store's memory is full. It replaces
// the due time of a pending job with the same type and subject; if that job is
// running, it runs again. The type must be registered, and Due must not be zero.
func (q *Queue) Schedule(ctx context.Context, job Job) error { return q.storeJob(ctx, job) }

// ScheduleAndIndex is [Queue.Schedule], and atomically adds the job's subject to
// [Options.IndexKey].
func (q *Queue) ScheduleAndIndex(ctx context.Context, job Job) error {
	if err := q.requireIndex(); err != nil {
		return err
	}
	return q.storeJob(ctx, job, job.Subject)
}

func (q *Queue) storeJob(ctx context.Context, job Job, indexMember ...string) error {
	if _, err := q.getHandler(job.Type); err != nil {
		return err
	}
	if job.Due.IsZero() {
		return fmt.Errorf("jobs: Due is required for a job of type %q", job.Type)
	}
	args := append([]string{formatMember(job.Type, job.Subject), formatDue(job.Due)}, indexMember...)
	_, err := q.store.Run(ctx, store.Call{Script: scheduleScript, Keys: q.keys, Args: args})
	return err
}

// Complete durably deletes a job whose work the caller has done. It does nothing
// if the stored due time is no longer job.Due.
func (q *Queue) Complete(ctx context.Context, job Job) error {
	_, err := q.store.Run(ctx, q.buildCompletion(job, Result{}))
	return err
}

// Cancel deletes the pending job with this type and subject, if there is one. It
// does not interrupt a running handler.
func (q *Queue) Cancel(ctx context.Context, jobType, subject string) error {
	_, err := q.store.Run(ctx, q.buildCommand(deleteScript, "ZREM", formatMember(jobType, subject)))
	return err
}

// IsPending reports whether a job with this type and subject is queued or running.
func (q *Queue) IsPending(ctx context.Context, jobType, subject string) (bool, error) {
	due, err := q.store.Run(ctx, q.buildCommand(readScript, "ZSCORE", formatMember(jobType, subject)))
	return err == nil && due.Kind != reply.KindNull, err
}

// ListPending returns the jobs of a registered type, due or not, in no particular
// order. A job may be listed more than once.
func (q *Queue) ListPending(ctx context.Context, jobType string) ([]Job, error) {
	if _, err := q.getHandler(jobType); err != nil {
		return nil, err
	}
	var pairs []reply.Value
	for cursor := "0"; ; {
		call := q.buildCommand(readScript, "ZSCAN", cursor, "COUNT", "1000", "MATCH", formatMember(jobType, "*"))
		call.NoSync = true
		page, err := q.store.Run(ctx, call)
		if err != nil {
			return nil, err
		}
		if pairs, cursor = append(pairs, page.Items[1].Items...), page.Items[0].Text; cursor == "0" {
			return parseJobs(pairs)
		}
	}
}

// buildCommand returns a call of one command on the queue's key, which args omits.
func (q *Queue) buildCommand(script *store.Script, args ...string) store.Call {
	return store.Call{Script: script, Keys: q.keys[:1], Args: args}
}

// buildCompletion returns a call that applies result if the job is still due at job.Due.
func (q *Queue) buildCompletion(job Job, result Result) store.Call {
	args := []string{formatMember(job.Type, job.Subject), formatDue(job.Due), formatDue(result.NextDue)}
	if result.RemoveFromIndex {
		args = append(args, job.Subject)
	}
	return store.Call{Script: completeScript, Keys: q.keys, Args: args}
}

func formatMember(jobType, subject string) string { return jobType + ":" + subject }

// formatDue returns Unix microseconds, or "" for the zero time.
func formatDue(due time.Time) string {
	if due.IsZero() {
		return ""
	}
	return strconv.FormatInt(due.UnixMicro(), 10)
}

// parseJobs decodes alternating members and scores.
func parseJobs(pairs []reply.Value) ([]Job, error) {
	parsed := make([]Job, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		jobType, subject, _ := strings.Cut(pair[0].Text, ":")
		micros, err := strconv.ParseFloat(pair[1].Text, 64)
		if err != nil {
			return nil, fmt.Errorf("jobs: due time of a job of type %q: %w", jobType, err)
		}
		parsed = append(parsed, Job{jobType, subject, time.UnixMicro(int64(micros)).UTC()})
	}
	return parsed, nil
}
