package limits_test

import (
	"context"
	"fmt"
	"time"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store/embedded"
)

func Example() {
	ctx := context.Background()
	s, err := embedded.Open(embedded.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	limiter, err := limits.New(ctx, s, limits.Options{})
	if err != nil {
		panic(err)
	}
	defer limiter.Close()

	check := limits.Check{Key: "user:42", Limit: limits.Limit{Limit: 2, Window: limits.Window(time.Hour)}}
	for range 3 {
		decision, err := limiter.Allow(ctx, check)
		if err != nil {
			panic(err)
		}
		fmt.Println(decision.Allowed, decision.Remaining)
	}
	// Output:
	// true 1
	// true 0
	// false 0
}
