package scripting_test

import (
	"fmt"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/scripting"
)

func Example() {
	e := engine.New(time.Now)
	scripting.New(e, scripting.Options{Timeout: time.Minute, MaxMemory: 1 << 20})

	var replies reply.Builder
	session := e.NewSession(&replies, engine.Client{})
	defer session.Close()

	session.Do([]string{"EVAL", "return redis.call('incrby', KEYS[1], ARGV[1])", "1", "visits", "5"})
	fmt.Println(replies.Take())

	// The writes of a script that exceeds a budget are rolled back.
	session.Do([]string{"EVAL", "redis.call('del', KEYS[1]) return ('x'):rep(1e9)", "1", "visits"})
	fmt.Printf("%.69s\n", replies.Take().Text)
	session.Do([]string{"GET", "visits"})
	fmt.Println(replies.Take())
	// Output:
	// 5
	// ERR script exceeded --script-max-memory (1.0 MiB) and was rolled back
	// "5"
}
