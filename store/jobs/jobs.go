// Package jobs is a durable job queue on a [store.Store].
//
// Schedule a job before starting work that spans several store calls, and some
// node completes the work even if this one crashes. A job runs at least once, and
// may run on several nodes at the same time, so every [Handler] must be idempotent.
//
// A queue is one sorted set. Each member is "TYPE:SUBJECT", and its score is the
// due time in Unix microseconds.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/tollboard/tollboard/store"
)

// RetryDelay is how long a failed job is postponed, so that it cannot block others.
const RetryDelay = time.Minute

// jobsPerCall bounds the jobs that one store call reads.
const jobsPerCall = 64

// Job is one pending run of a handler. A queue holds at most one job for each
// pair of Type and Subject.
type Job struct {
	// Type is a name passed to [Queue.Register].
	Type string
	// Subject identifies what the job works on. It may be any text.
	Subject string
	// Due is the earliest time at which the job runs, by the store's clock. It is
	// stored with microsecond precision.
	Due time.Time
}

// Result specifies what the queue does with a job that succeeded. The zero Result deletes it.
type Result struct {
	// NextDue, unless it is zero, schedules the job again.
	NextDue time.Time
	// RemoveFromIndex removes the job's subject from [Options.IndexKey].
	RemoveFromIndex bool
}

// Handler runs one job. If it returns an error, its Result is ignored and the job
// is retried after [RetryDelay].
type Handler func(ctx context.Context, job Job) (Result, error)

// Options are the optional settings of a [Queue].
type Options struct {
	// IndexKey names a sorted set of subjects that is updated atomically with the
	// queue, by [Queue.ScheduleAndIndex] and [Result.RemoveFromIndex]. Its members
	// have score 0. It must have the same hash tag as the queue's key.
	IndexKey string
}

// Queue schedules and runs jobs. Any number of nodes may share its key. Once all
// job types are registered, it is safe for concurrent use.
type Queue struct {
	store store.Store
	// keys holds the queue's key, then the index key if there is one.
	keys     []string
	handlers map[string]Handler
}

// New returns the queue stored at key, which should come from [store.Key]. It
// starts no goroutine: call [Queue.RunDueJobs] periodically.
func New(st store.Store, key string, options Options) *Queue {
	q := &Queue{store: st, keys: []string{key}, handlers: map[string]Handler{}}
	if options.IndexKey != "" {
		q.keys = append(q.keys, options.IndexKey)
	}
	return q
}

var typeNamePattern = regexp.MustCompile(`^[a-z0-9_]+$`)

// Register sets the handler of a job type. Call it before any other method. The
// name is stored with each job, so it must not change once released. Register
// panics if jobType is already registered, or has characters other than a-z, 0-9 and _.
func (q *Queue) Register(jobType string, handler Handler) {
	if !typeNamePattern.MatchString(jobType) {
		panic(fmt.Sprintf("jobs: type name must match %s, got %q", typeNamePattern, jobType))
	}
	if q.handlers[jobType] != nil {
		panic(fmt.Sprintf("jobs: type %q is already registered", jobType))
	}
	q.handlers[jobType] = handler
}

// RunDueJobs runs the jobs that are due, earliest first, and returns their joined
// errors. After an error, some due jobs may be left for the next call. A job of an
// unregistered type fails, and so stays queued for a node that has its handler.
func (q *Queue) RunDueJobs(ctx context.Context) error {
	now := formatDue(q.store.Now())
	for {
		response, err := q.store.Run(ctx, q.buildCommand(readScript, "ZRANGEBYSCORE", "-inf", now, "WITHSCORES", "LIMIT", "0", strconv.Itoa(jobsPerCall)))
		if err != nil {
			return err
		}
		dueJobs, err := parseJobs(response.Items)
		for _, job := range dueJobs {
			err = errors.Join(err, q.runJob(ctx, job))
		}
		if err != nil || len(dueJobs) < jobsPerCall {
			return err
		}
	}
}

func (q *Queue) runJob(ctx context.Context, job Job) error {
	var result Result
	handler, err := q.getHandler(job.Type)
	if err == nil {
		result, err = handler(ctx, job)
	}
	if err == nil && result.RemoveFromIndex {
		err = q.requireIndex()
	}
	if err != nil {
		result = Result{NextDue: q.store.Now().Add(RetryDelay)}
	}
	call := q.buildCompletion(job, result)
	call.NoSync = true // If this write is lost, the job only runs again.
	_, completionErr := q.store.Run(ctx, call)
	return errors.Join(err, completionErr)
}

func (q *Queue) getHandler(jobType string) (Handler, error) {
	if handler := q.handlers[jobType]; handler != nil {
		return handler, nil
	}
	return nil, fmt.Errorf("jobs: type %q is not registered", jobType)
}

func (q *Queue) requireIndex() error {
	if len(q.keys) < 2 {
		return errors.New("jobs: Options.IndexKey is required to index subjects")
	}
	return nil
}
