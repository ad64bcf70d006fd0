package engine_test

import (
	"fmt"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
)

func Example() {
	var replies reply.Builder
	session := engine.New(time.Now).NewSession(&replies, engine.Client{})
	defer session.Close()

	for _, command := range [][]string{
		{"ZADD", "scores", "120", "amy", "90", "bob"},
		{"ZREVRANGE", "scores", "0", "-1", "WITHSCORES"},
		{"GET", "scores"},
	} {
		session.Do(command)
		fmt.Println(replies.Take())
	}
	// Output:
	// 2
	// ["amy" "120" "bob" "90"]
	// -WRONGTYPE Operation against a key holding the wrong kind of value
}
