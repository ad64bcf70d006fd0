package leaderboard_test

import (
	"context"
	"fmt"

	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/embedded"
)

func Example() {
	ctx := context.Background()
	store, err := embedded.Open(embedded.Options{}) // Set Dir to keep the scores.
	if err != nil {
		panic(err)
	}
	defer store.Close()
	boards, err := leaderboard.Open(ctx, store, leaderboard.Options{})
	if err != nil {
		panic(err)
	}
	defer boards.Close()

	if _, _, err := boards.Define(ctx, "arena", leaderboard.Definition{}); err != nil {
		panic(err)
	}
	for _, post := range []leaderboard.Post{
		{Player: "zed", Score: leaderboard.Points(120)},
		{Player: "bo", Score: leaderboard.Points(90)},
		{Player: "amy", Score: leaderboard.Points(120)},
	} {
		if _, err := boards.Post(ctx, "arena", post); err != nil {
			panic(err)
		}
	}

	top, err := boards.Page(ctx, "arena", leaderboard.Query{Limit: 10})
	if err != nil {
		panic(err)
	}
	for _, entry := range top.Entries {
		fmt.Println(entry.Rank, entry.Player, entry.Score)
	}
	// Output:
	// 1 zed 120
	// 1 amy 120
	// 3 bo 90
}
