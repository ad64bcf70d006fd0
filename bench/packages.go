//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strconv"
	"time"

	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store/embedded"
)

// buildPackageComparisons times the Go packages in this process. The peer's rate is
// the most that its server gives, with the client's work on another core.
func buildPackageComparisons() []comparison {
	newWorkload := func(name string, p packageCall, command, expected string) workload {
		return workload{
			name: name, measurement: p.compareWithPeer(), roundCount: reducedRoundCount, requests: 300_000, pipeline: 32,
			peer: newRESPTraffic(command, expected).withKeys(limiterKeyCount, uniform),
		}
	}
	_, peerPreloads := buildBoardPreloads(limiterKeyCount)
	return []comparison{{peerPreloads: peerPreloads, workloads: []workload{
		{name: "package limits, two cores against one", targetRatio: 1.7, isHeadline: true, measurement: packageCall(prepareAllow).compareCoreCounts(), requests: 300_000},
		newWorkload("package limits, against pipelined EVALSHA", prepareAllow, formatLimiterCommand("user:{k}"), ":"),
		newWorkload("package leaderboard: score post, against pipelined EVALSHA", preparePost, postCommand, "*2"),
		newWorkload("package leaderboard: player lookup, against pipelined EVALSHA", preparePlayerLookup, lookupCommand, "*3"),
	}}}
}

// A packageCall initializes a package on a store, and returns the call to time.
type packageCall func(context.Context, *embedded.Store) (call func(key string) error, err error)

func prepareAllow(ctx context.Context, store *embedded.Store) (func(string) error, error) {
	limiter, err := limits.New(ctx, store, limits.Options{})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, limiter.Close)
	return func(key string) error {
		_, err := limiter.Allow(ctx, limits.Check{Key: key, Limit: limits.Limit{Limit: 100, Window: limits.Window(time.Minute)}})
		return err
	}, nil
}

func preparePost(ctx context.Context, store *embedded.Store) (func(string) error, error) {
	_, postScore, err := openArena(ctx, store)
	return postScore, err
}

func preparePlayerLookup(ctx context.Context, store *embedded.Store) (func(string) error, error) {
	boards, _, err := openArena(ctx, store)
	return func(player string) error {
		_, err := boards.GetStanding(ctx, "arena", player, leaderboard.Query{})
		return err
	}, err
}

// openArena returns a service with one full board, and a function that posts to it.
func openArena(ctx context.Context, store *embedded.Store) (boards *leaderboard.Service, postScore func(string) error, err error) {
	if boards, err = leaderboard.Open(ctx, store, leaderboard.Options{}); err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, boards.Close)
	postScore = func(player string) error {
		_, err := boards.Post(ctx, "arena", leaderboard.Post{Player: player, Score: leaderboard.Points(rand.Int64N(million))})
		return err
	}
	_, _, err = boards.Define(ctx, "arena", leaderboard.Definition{})
	for i := 0; i < limiterKeyCount && err == nil; i++ {
		err = postScore(strconv.Itoa(i))
	}
	return boards, postScore, err
}

// measureRate returns the calls a second on a fresh store in memory.
func (p packageCall) measureRate(calls int, cores ...int) (float64, error) {
	store, err := embedded.Open(embedded.Options{})
	if err != nil {
		return 0, err
	}
	defer store.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	call, err := p(ctx, store)
	if err = errors.Join(err, pinToCores(cores...)); err != nil {
		return 0, err
	}
	runtime.GC() // Collect the store of the previous round before the timer starts.
	start := time.Now()
	err = runConcurrently(calls, len(cores), call)
	return float64(calls) / time.Since(start).Seconds(), errors.Join(err, pinToCores(loadCore))
}

func (p packageCall) newSampler(calls int, cores ...int) sampler {
	return func(*deployment) (sample, error) {
		rate, err := p.measureRate(calls, cores...)
		return sample{value: rate}, err
	}
}

func (p packageCall) compareWithPeer() measurement {
	return measurement{unit: perSecond, measureRound: func(r round) (sample, sample, error) {
		_, peerLoad := r.buildLoads()
		return r.sampleBothSides(p.newSampler(r.requests, serverCore), newThroughputSampler((*deployment).runLoad, peerLoad))
	}}
}

func (p packageCall) compareCoreCounts() measurement {
	return measurement{unit: perSecond, measureRound: func(r round) (sample, sample, error) {
		return r.sampleBothSides(p.newSampler(r.requests, serverCore, loadCore), p.newSampler(r.requests, loadCore))
	}}
}
