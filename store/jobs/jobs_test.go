package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/jobs"
	"github.com/tollboard/tollboard/store/storetest"
)

var queueKey, indexKey = store.Key("i", "test", "jobs"), store.Key("i", "test", "index")

// fixture is a queue with the job type "test", which calls handle.
type fixture struct {
	*jobs.Queue
	t        *testing.T
	store    *storetest.Store
	handle   func(jobs.Job) (jobs.Result, error)
	subjects []string
}

func forEachStore(t *testing.T, test func(t *testing.T, f *fixture)) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		f := &fixture{Queue: jobs.New(s, queueKey, jobs.Options{IndexKey: indexKey}), t: t, store: s}
		f.Register("test", func(_ context.Context, job jobs.Job) (jobs.Result, error) {
			if f.subjects = append(f.subjects, job.Subject); f.handle == nil {
				return jobs.Result{}, nil
			}
			return f.handle(job)
		})
		test(t, f)
	})
}

func (f *fixture) scheduleJob(subject string, delay time.Duration) jobs.Job {
	job := jobs.Job{Type: "test", Subject: subject, Due: f.store.Clock.Now().Add(delay).UTC()}
	require.NoError(f.t, f.ScheduleAndIndex(f.t.Context(), job))
	return job
}

// runAfter advances the clock, and returns the subjects of the jobs that then run.
func (f *fixture) runAfter(delay time.Duration) []string {
	f.subjects = nil
	f.store.Clock.Advance(delay)
	require.NoError(f.t, f.RunDueJobs(f.t.Context()))
	return f.subjects
}

func TestJobsRunOnceInOrderOfDueTime(t *testing.T) {
	forEachStore(t, func(t *testing.T, f *fixture) {
		var expected []string
		for i := range 150 {
			expected = append(expected, f.scheduleJob(fmt.Sprint("a:*", 150-i), time.Hour+time.Duration(i)*time.Microsecond).Subject)
		}
		assert.Empty(t, f.runAfter(time.Minute))
		assert.Equal(t, expected, f.runAfter(time.Hour))
		assert.Empty(t, f.runAfter(time.Hour))
	})
}

func TestFailedAndUnregisteredJobsAreRetried(t *testing.T) {
	forEachStore(t, func(t *testing.T, f *fixture) {
		f.scheduleJob("a", -time.Second)
		require.ErrorContains(t, jobs.New(f.store, queueKey, jobs.Options{}).RunDueJobs(t.Context()), `"test" is not registered`)
		assert.Empty(t, f.runAfter(jobs.RetryDelay/2))

		failure := errors.New("handler failed")
		f.handle = func(jobs.Job) (jobs.Result, error) { return jobs.Result{}, failure }
		f.store.Clock.Advance(jobs.RetryDelay)
		require.ErrorIs(t, f.RunDueJobs(t.Context()), failure)
		f.handle = nil
		assert.Equal(t, []string{"a"}, f.runAfter(2*jobs.RetryDelay))
	})
}

func TestJobRescheduledWhileRunningStaysQueuedAndIndexed(t *testing.T) {
	countScript := store.NewScript("count", "#!lua flags=no-writes", "return redis.call('ZCARD', KEYS[1])")
	forEachStore(t, func(t *testing.T, f *fixture) {
		f.scheduleJob("a", 0)
		for _, expectedCount := range []int64{1, 0} {
			f.handle = func(jobs.Job) (jobs.Result, error) {
				if expectedCount == 1 {
					f.scheduleJob("a", time.Minute)
				}
				return jobs.Result{RemoveFromIndex: true}, nil
			}
			assert.Equal(t, []string{"a"}, f.runAfter(time.Hour))
			count, err := f.store.Run(t.Context(), store.Call{Script: countScript, Keys: []string{indexKey}})
			require.NoError(t, err)
			assert.Equal(t, expectedCount, count.Int)
		}
	})
}

func TestCompleteAndCancelDeletePendingJobs(t *testing.T) {
	forEachStore(t, func(t *testing.T, f *fixture) {
		stale, current := f.scheduleJob("kept", time.Minute), f.scheduleJob("kept", time.Hour)
		require.NoError(t, f.Complete(t.Context(), stale))
		require.NoError(t, f.Complete(t.Context(), f.scheduleJob("completed", time.Hour)))
		require.NoError(t, f.Cancel(t.Context(), "test", f.scheduleJob("cancelled", time.Hour).Subject))
		pending, err := f.ListPending(t.Context(), "test")
		require.NoError(t, err)
		assert.Equal(t, []jobs.Job{current}, pending)
		for subject, expected := range map[string]bool{"kept": true, "completed": false, "cancelled": false} {
			actual, err := f.IsPending(t.Context(), "test", subject)
			require.NoError(t, err)
			assert.Equal(t, expected, actual, subject)
		}
	})
}

func TestInvalidArgumentsAreRejected(t *testing.T) {
	queue := jobs.New(storetest.OpenEmbedded(t), queueKey, jobs.Options{})
	handler := func(context.Context, jobs.Job) (jobs.Result, error) { return jobs.Result{}, nil }
	queue.Register("test", handler)
	assert.Panics(t, func() { queue.Register("test", handler) })
	assert.Panics(t, func() { queue.Register("a:b", handler) })
	assert.ErrorContains(t, queue.Schedule(t.Context(), jobs.Job{Type: "other", Due: storetest.StartTime}), "not registered")
	assert.ErrorContains(t, queue.Schedule(t.Context(), jobs.Job{Type: "test"}), "Due is required")
	assert.ErrorContains(t, queue.ScheduleAndIndex(t.Context(), jobs.Job{Type: "test", Due: storetest.StartTime}), "IndexKey is required")
}
