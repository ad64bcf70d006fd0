//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"
)

// The machine's speed drifts within seconds, so a workload runs as many short rounds.
const (
	defaultRoundCount = 15
	// reducedRoundCount is for rounds that are slow, or that consume their preloaded data.
	reducedRoundCount = 3
)

// round is one measurement of each side of a workload.
type round struct {
	workload
	index                         int
	ourDeployment, peerDeployment *deployment
}

// sample is one side's result in one round. Throughput measurements also set the
// utilizations, each a fraction of one core.
type sample struct {
	value, loadUtilization, serverUtilization float64
}

// sampler measures one side.
type sampler func(*deployment) (sample, error)

// series holds the samples of all rounds of one measurement.
type series struct {
	generatorName string
	ours, peer    []sample
}

// runRounds returns the series of w's measurement, followed by that of w.tool if it is set.
// Their rounds are interleaved, so that both see the same amount of stored data.
func (w workload) runRounds(ours, peer *deployment) ([]series, error) {
	w.ours.seedRNG(w.name)
	w.peer.seedRNG(w.name)
	measurements, results := []measurement{w.measurement}, []series{{generatorName: "bench"}}
	if w.tool != nil {
		measurements, results = append(measurements, newThroughputMeasurement(w.tool.runLoad)), append(results, series{generatorName: w.tool.program})
	}
	roundCount := cmp.Or(*rounds, w.roundCount, defaultRoundCount)
	if w.measurement.isSingleRound {
		roundCount = 1
	}
	for index := range roundCount {
		for i, m := range measurements {
			ourSample, peerSample, err := m.measureRound(round{w, index, ours, peer})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			results[i].ours, results[i].peer = append(results[i].ours, ourSample), append(results[i].peer, peerSample)
		}
	}
	return results, nil
}

// sampleBothSides runs one sampler after the other. The order alternates between rounds.
func (r round) sampleBothSides(sampleOurs, samplePeer sampler) (ours, peer sample, err error) {
	for turn := 0; turn < 2 && err == nil; turn++ {
		if (r.index+turn)%2 == 0 {
			peer, err = sampleExclusively(samplePeer, r.peerDeployment, r.ourDeployment)
		} else {
			ours, err = sampleExclusively(sampleOurs, r.ourDeployment, r.peerDeployment)
		}
	}
	return ours, peer, err
}

// sampleExclusively suspends idle while it measures active. They share a core, so idle's background
// work (garbage collection, snapshots, expiry) would otherwise be charged to active.
// A node on --store is not suspended, because a store timeout would put it in its failure mode.
func sampleExclusively(takeSample sampler, active, idle *deployment) (sample, error) {
	if idle.usesExternalStore {
		return takeSample(active)
	}
	suspendErr := idle.signalProcessGroups(syscall.SIGSTOP)
	result, err := takeSample(active)
	return result, errors.Join(suspendErr, err, idle.signalProcessGroups(syscall.SIGCONT))
}
