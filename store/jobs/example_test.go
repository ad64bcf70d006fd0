package jobs_test

import (
	"context"
	"fmt"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/jobs"
)

func Example() {
	ctx := context.Background()
	st, err := embedded.Open(embedded.Options{}) // Set Dir to keep jobs across restarts.
	if err != nil {
		panic(err)
	}
	defer st.Close()

	queue := jobs.New(st, store.Key("i", "reports", "jobs"), jobs.Options{})
	queue.Register("send_report", func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		fmt.Println("sending the report of", job.Subject)
		return jobs.Result{NextDue: job.Due.AddDate(0, 0, 1)}, nil
	})
	if err := queue.Schedule(ctx, jobs.Job{Type: "send_report", Subject: "acme", Due: st.Now()}); err != nil {
		panic(err)
	}
	for range 2 { // The second call finds no due job.
		if err := queue.RunDueJobs(ctx); err != nil {
			panic(err)
		}
	}
	// Output: sending the report of acme
}
