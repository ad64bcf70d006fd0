//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	descriptors "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

var throughput = newThroughputMeasurement((*deployment).runLoad)

// loadRunner sends a load to a deployment.
type loadRunner func(*deployment, load) (loadResult, error)

func newThroughputMeasurement(runLoad loadRunner) measurement {
	return measurement{unit: perSecond, measureRound: func(r round) (sample, sample, error) {
		ourLoad, peerLoad := r.buildLoads()
		ours, peer, err := r.sampleBothSides(newThroughputSampler(runLoad, ourLoad), newThroughputSampler(runLoad, peerLoad))
		ours.value *= float64(cmp.Or(r.batchSize, 1))
		return ours, peer, err
	}}
}

func newThroughputSampler(runLoad loadRunner, l load) sampler {
	return func(d *deployment) (sample, error) {
		cpuTimeBefore := d.getTotalCPUTime()
		result, err := runLoad(d, l)
		cpuSecondsPerRequest := (d.getTotalCPUTime() - cpuTimeBefore).Seconds() / float64(l.requests)
		return sample{value: result.perSecond, loadUtilization: result.utilization, serverUtilization: cpuSecondsPerRequest * result.perSecond}, err
	}
}

// sampleLatencies sends both loads at rate, or unthrottled if it is 0, and returns the latencies that getLatency selects.
func (r round) sampleLatencies(rate float64, getLatency func(loadResult) time.Duration) (ours, peer sample, err error) {
	newSampler := func(l load) sampler {
		l.rate = rate
		return func(d *deployment) (sample, error) {
			result, err := d.runLoad(l)
			return sample{value: float64(getLatency(result))}, err
		}
	}
	ourLoad, peerLoad := r.buildLoads()
	return r.sampleBothSides(newSampler(ourLoad), newSampler(peerLoad))
}

// tailLatency is p99 at half of the peer's maximum throughput.
var tailLatency = measurement{unit: nanoseconds, measureRound: func(r round) (sample, sample, error) {
	_, peerThroughput, err := throughput.measureRound(r)
	if err != nil {
		return sample{}, sample{}, err
	}
	return r.sampleLatencies(peerThroughput.value/2, func(result loadResult) time.Duration { return result.p99 })
}}

var maxLatencyMeasurement = measurement{unit: nanoseconds, isSingleRound: true, measureRound: func(r round) (sample, sample, error) {
	return r.sampleLatencies(0, func(result loadResult) time.Duration { return result.maxLatency })
}}

var residentMemory = measurement{unit: bytesUsed, isSingleRound: true, measureRound: func(r round) (sample, sample, error) {
	time.Sleep(3 * time.Second) // Both sides release memory when idle.
	ourBytes, ourErr := r.ourDeployment.getResidentBytes()
	peerBytes, peerErr := r.peerDeployment.getResidentBytes()
	return sample{value: ourBytes}, sample{value: peerBytes}, errors.Join(ourErr, peerErr)
}}

// newElapsedTimeMeasurement measures the duration of one job on each side.
func newElapsedTimeMeasurement(ourJob, peerJob func(*deployment) error) measurement {
	newSampler := func(runJob func(*deployment) error) sampler {
		return func(d *deployment) (sample, error) {
			start := time.Now()
			err := runJob(d)
			return sample{value: float64(time.Since(start))}, err
		}
	}
	return measurement{unit: nanoseconds, measureRound: func(r round) (sample, sample, error) {
		return r.sampleBothSides(newSampler(ourJob), newSampler(peerJob))
	}}
}

// restartTime is the time from starting the process until it responds.
var restartTime = measurement{unit: nanoseconds, measureRound: func(r round) (sample, sample, error) {
	if err := r.peerDeployment.sendCommand("SAVE"); err != nil {
		return sample{}, sample{}, err
	}
	r.ourDeployment.stopProcesses()
	r.peerDeployment.stopProcesses()
	return newElapsedTimeMeasurement(
		func(d *deployment) error { return d.startTollboard() },
		func(d *deployment) error { return d.startValkey(inMemory) },
	).measureRound(r)
}}

// newCommandJob returns a job that sends one command.
func newCommandJob(line string) func(*deployment) error {
	var args []any
	for arg := range strings.FieldsSeq(line) {
		args = append(args, arg)
	}
	return func(d *deployment) error { return d.sendCommand(args...) }
}

// newHTTPJob returns a job that makes one request and reads all of its reply.
func newHTTPJob(method, path string, getBody func() string) func(*deployment) error {
	return func(d *deployment) error {
		return d.sendRequest(method, path, getBody(), io.Discard)
	}
}

// storeCost is the CPU time that a request takes in a node and in its Valkey.
var storeCost = measurement{unit: nanoseconds, measureRound: func(r round) (sample, sample, error) {
	const valkeyIndex, nodeIndex = 0, 1
	d := r.ourDeployment
	ourLoad, _ := r.buildLoads()
	nodeBefore, valkeyBefore := d.getCPUTime(nodeIndex), d.getCPUTime(valkeyIndex)
	_, err := d.runLoad(ourLoad)
	requestCount := float64(ourLoad.requests)
	return sample{value: float64(d.getCPUTime(nodeIndex)-nodeBefore) / requestCount}, sample{value: float64(d.getCPUTime(valkeyIndex)-valkeyBefore) / requestCount}, err
}}

// grpcThroughput is the requests per second of CPU time on both sides, since the gRPC client
// is no faster than the server and would leave it idle.
var grpcThroughput = measurement{unit: perSecond, measureRound: func(r round) (sample, sample, error) {
	ourLoad, peerLoad := r.buildLoads()
	newSampler := func(sendLoad func(*deployment) error) sampler {
		return func(d *deployment) (sample, error) {
			cpuTimeBefore := d.getTotalCPUTime()
			err := sendLoad(d)
			return sample{value: float64(r.requests) / (d.getTotalCPUTime() - cpuTimeBefore).Seconds()}, err
		}
	}
	return r.sampleBothSides(newSampler(ourLoad.sendOverGRPC), newSampler(func(d *deployment) error {
		_, err := d.runLoad(peerLoad)
		return err
	}))
}}

// sendOverGRPC makes l.requests ShouldRateLimit calls, l.connections at a time.
func (l load) sendOverGRPC(d *deployment) error {
	conn, err := grpc.NewClient(d.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	client := rls.NewRateLimitServiceClient(conn)
	return runConcurrently(l.requests, l.connections, func(key string) error {
		reply, err := client.ShouldRateLimit(context.Background(), &rls.RateLimitRequest{
			Domain:      "edge",
			Descriptors: []*descriptors.RateLimitDescriptor{{Entries: []*descriptors.RateLimitDescriptor_Entry{{Key: "user", Value: key}}}},
		})
		if err == nil && reply.GetStatuses()[0].GetCurrentLimit() == nil {
			return fmt.Errorf("no limit applied: %v", reply)
		}
		return err
	})
}

// runConcurrently spreads calls with random keys over several goroutines.
func runConcurrently(calls, goroutines int, call func(key string) error) error {
	var group errgroup.Group
	for range goroutines {
		group.Go(func() (err error) {
			for i := 0; i < calls/goroutines && err == nil; i++ {
				err = call(strconv.Itoa(rand.IntN(limiterKeyCount)))
			}
			return err
		})
	}
	return group.Wait()
}
