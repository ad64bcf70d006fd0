package embedded_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
)

func Example() {
	dir, err := os.MkdirTemp("", "tollboard")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	for range 2 {
		s, err := embedded.Open(embedded.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			panic(err)
		}
		replies, err := s.Do(context.Background(), store.Batch{Commands: [][]string{{"INCR", "starts"}}})
		if err != nil {
			panic(err)
		}
		fmt.Println("start", replies[0].Int)
		if err := s.Close(); err != nil {
			panic(err)
		}
	}
	// Output:
	// start 1
	// start 2
}
