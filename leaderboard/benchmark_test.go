package leaderboard_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/validation"
	lb "github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/embedded"
)

var (
	benchPlayers = flag.Int("players", 100_000, "the size of the board in benchmarks")
	benchScores  = flag.Int64("scores", 1e9, "the range of its scores; 1 makes all players tie")
)

func measureLiveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func openInMemory(b *testing.B) *lb.Service {
	store, err := embedded.Open(embedded.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, store.Close()) })
	boards, err := lb.Open(b.Context(), store, lb.Options{})
	require.NoError(b, err)
	b.Cleanup(boards.Close)
	return boards
}

const firstPlayer = 100_000_000 // Names are 16 bytes long.

func generateFile() []byte {
	file := []byte("player,score\n")
	for i := range *benchPlayers {
		file = fmt.Appendf(file, "player:%d,%d\n", firstPlayer+i, rand.Int64N(*benchScores))
	}
	return file
}

// populateBoard defines a board and imports a file into it.
func populateBoard(b *testing.B, boards *lb.Service, name string, file []byte) {
	_, _, err := boards.Define(b.Context(), name, lb.Definition{Operator: lb.Set})
	require.NoError(b, err)
	require.NoError(b, getError(boards.ImportScores(b.Context(), name, "", bytes.NewReader(file))))
}

func BenchmarkImport(b *testing.B) {
	boards, file := openInMemory(b), generateFile()
	for b.Loop() {
		populateBoard(b, boards, "b", file)
		require.NoError(b, boards.Delete(b.Context(), "b"))
	}
}

func BenchmarkExport(b *testing.B) {
	boards := openInMemory(b)
	populateBoard(b, boards, "b", generateFile())
	for b.Loop() {
		require.NoError(b, boards.ExportScores(b.Context(), io.Discard, "b", "", lb.CSV))
	}
}

func BenchmarkBoard(b *testing.B) {
	ctx, boards := b.Context(), openInMemory(b)
	empty := measureLiveHeap()
	populateBoard(b, boards, "b", generateFile())
	perPlayer := (measureLiveHeap() - empty) / float64(*benchPlayers)

	pickPlayer := func() string {
		return string(strconv.AppendInt(append(make([]byte, 0, 16), "player:"...), firstPlayer+rand.Int64N(int64(*benchPlayers)), 10))
	}
	run := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := call(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(perPlayer, "B/player")
		})
	}
	run("post", func() error {
		return getError(boards.Post(ctx, "b", lb.Post{Player: pickPlayer(), Score: lb.Points(rand.Int64N(*benchScores))}))
	})
	run("player", func() error { return getError(boards.GetStanding(ctx, "b", pickPlayer(), lb.Query{})) })
	run("top", func() error { return getError(boards.Page(ctx, "b", lb.Query{})) })
	run("around", func() error { return getError(boards.GetPageAround(ctx, "b", pickPlayer(), lb.Query{})) })
	run("friends", func() error {
		friends := make([]string, 20)
		for i := range friends {
			friends[i] = pickPlayer()
		}
		return getError(boards.RankFriends(ctx, "b", friends, lb.Query{}))
	})
}

// BenchmarkValidatePost compares the derived rules of a post with reflection.
func BenchmarkValidatePost(b *testing.B) {
	post := lb.Post{Player: "player:100000000", Score: lb.Points(1)}
	b.Run("rules", func(b *testing.B) {
		player, metadata, requestID := validation.DeriveRule[lb.Post]("Player"), validation.DeriveRule[lb.Post]("Metadata"), validation.DeriveRule[lb.Post]("RequestID")
		for b.Loop() {
			if !player.AcceptsString(post.Player) || !metadata.AcceptsString(post.Metadata) || !requestID.AcceptsString(post.RequestID) {
				b.Fatal("valid post was rejected")
			}
		}
	})
	b.Run("reflection", func(b *testing.B) {
		for b.Loop() {
			if err := validation.ValidateStruct(post); err != nil {
				b.Fatal(err)
			}
		}
	})
}
