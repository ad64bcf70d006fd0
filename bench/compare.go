//go:build linux

package main

import (
	"cmp"
	"errors"

	"github.com/tollboard/tollboard/store"
)

// comparison is a group of workloads that share a pair of servers and their data.
type comparison struct {
	durability durabilityMode
	// flags are added to Tollboard's. onValkey runs it on a Valkey of its own.
	flags    []string
	onValkey bool
	// Preloads are sent before the measurement starts.
	ourPreloads, peerPreloads []preload
	workloads                 []workload
}

type preload struct {
	traffic  *traffic
	requests int
}

// workload is one row of the table.
type workload struct {
	name string
	// targetRatio is the ratio to reach, or 0 if the row is only reported.
	targetRatio float64
	// isHeadline selects the row for -headline.
	isHeadline bool
	// measurement defaults to throughput.
	measurement measurement
	// tool, if set, also measures the throughput. The lower ratio is compared with targetRatio.
	tool *loadTool
	// roundCount defaults to defaultRoundCount.
	roundCount int
	ours, peer *traffic
	// requests is the number in one round. Both sides get the same, so their
	// data stays equivalent.
	requests int
	// connections defaults to 64, and pipeline to 1.
	connections, pipeline int
	// batchSize is the number of operations in each of our requests, if several.
	// It is also the peer's pipeline depth.
	batchSize int
}

// measurement defines how to measure one round of a workload.
type measurement struct {
	unit         unit
	measureRound func(round) (ours, peer sample, err error)
	// isSingleRound is set if a second round would not measure the same thing.
	isSingleRound bool
}

type unit uint8

const (
	perSecond unit = iota
	nanoseconds
	bytesUsed
)

func (c comparison) runWorkloads() error {
	ours, ourErr := newDeployment(c.durability)
	peer, peerErr := newDeployment(c.durability)
	if err := errors.Join(ourErr, peerErr); err != nil {
		return err
	}
	defer ours.stopAndRemove()
	defer peer.stopAndRemove()
	if err := errors.Join(c.startTollboard(ours), c.startPeer(peer)); err != nil {
		return err
	}
	for _, w := range c.workloads {
		if w.measurement.measureRound == nil {
			w.measurement = throughput
		}
		results, err := w.runRounds(ours, peer)
		if err != nil {
			return err
		}
		printRow(w, results)
	}
	return nil
}

func (c comparison) startTollboard(d *deployment) error {
	flags := c.flags
	if c.onValkey {
		if err := d.startValkey(c.durability); err != nil {
			return err
		}
		flags, d.usesExternalStore = []string{"--store", "redis://" + d.resp}, true
	}
	if err := d.startTollboard(flags...); err != nil {
		return err
	}
	if len(c.flags) > 0 { // SCRIPT LOAD would need the token.
		return preloadDeployment(d, c.ourPreloads)
	}
	return preloadDeployment(d, c.ourPreloads, limiterScript)
}

func (c comparison) startPeer(d *deployment) error {
	if err := d.startValkey(c.durability); err != nil {
		return err
	}
	if err := d.startWebdis(); err != nil {
		return err
	}
	return preloadDeployment(d, c.peerPreloads, peerScripts...)
}

func preloadDeployment(d *deployment, preloads []preload, scripts ...*store.Script) error {
	for _, script := range scripts {
		if err := d.sendCommand("SCRIPT", "LOAD", script.Source); err != nil {
			return err
		}
	}
	for _, f := range preloads {
		if _, err := d.runLoad(load{traffic: f.traffic, requests: f.requests, connections: 16, pipeline: 64}); err != nil {
			return err
		}
	}
	return nil
}

// buildLoads returns the load of each side for one round.
func (w workload) buildLoads() (ours, peer load) {
	peer = load{traffic: w.peer, requests: w.requests, connections: cmp.Or(w.connections, 64), pipeline: cmp.Or(w.batchSize, w.pipeline, 1)}
	ours = peer
	ours.traffic, ours.requests = w.ours, w.requests/cmp.Or(w.batchSize, 1)
	return ours, peer
}
