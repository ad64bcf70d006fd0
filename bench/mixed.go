//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
)

// mixedLoad is Tollboard on its default settings, under a mix of all workloads.
type mixedLoad struct {
	*deployment
	parts    []preload
	requests int
}

func withMixedLoad(run func(*mixedLoad) error) error {
	d, err := newDeployment(syncFsync)
	if err != nil {
		return err
	}
	defer d.stopAndRemove()
	var c comparison
	c.ourPreloads, _ = buildBoardPreloads(limiterKeyCount)
	if err := c.startTollboard(d); err != nil {
		return err
	}
	const board = "GET /leaderboards/arena"
	return run(&mixedLoad{deployment: d, parts: []preload{
		// Each of these keys is used once, and must expire.
		{newHTTPTraffic("POST /limit", `{"key":"once:{i}","limit":5,"window":"10s","algorithm":"token-bucket"}`, `"allowed":true`), 5000},
		{newRESPTraffic("SET session:{i} {v} EX 20", "+OK"), 20_000},

		{newHTTPTraffic("POST /limit", `{"key":"user:{k}","limit":100,"window":"1m"}`, `"allowed":`).withKeys(limiterKeyCount, uniform), 20_000},
		{newGatewayTraffic("gateway").withKeys(limiterKeyCount, skewed), 5000},
		{newScorePost().withKeys(limiterKeyCount, uniform), 5000},
		{newHTTPTraffic(board+"/players/p{k}", "", `"rank":`).withKeys(limiterKeyCount, uniform), 8000},
		{newHTTPTraffic(board+"/scores?limit=10", "", `"position":10`), 4000},
		{newRESPTraffic("ZADD ranks {v} member:{k}", ":").withKeys(limiterKeyCount, sequential), 20_000},
		{newRESPTraffic("ZCOUNT ranks 0 {v}", ":"), 20_000},
		{newRESPTraffic(formatLimiterCommand("user:{k}"), ":").withKeys(limiterKeyCount, uniform), 10_000},
	}})
}

// runUntil sends all the parts every 1.5 seconds. Some data lives for a set time,
// so only at a steady rate would growth point to a leak.
func (m *mixedLoad) runUntil(end time.Time) error {
	for ticks := time.Tick(1500 * time.Millisecond); time.Now().Before(end); <-ticks {
		for _, part := range m.parts {
			if _, err := m.runLoad(load{traffic: part.traffic, requests: part.requests, connections: 64, pipeline: 16}); err != nil {
				return err
			}
			m.requests += part.requests
		}
	}
	return nil
}

// saveProfile saves a CPU profile for go tool pprof.
func (m *mixedLoad) saveProfile(file string) error {
	const seconds = 20
	var group errgroup.Group
	group.Go(func() error {
		profile, err := m.getBody(fmt.Sprint("/debug/pprof/profile?seconds=", seconds))
		if err != nil {
			return err
		}
		return os.WriteFile(file, profile, 0o644)
	})
	return errors.Join(m.runUntil(time.Now().Add(seconds*time.Second)), group.Wait())
}

// runSoakTest prints, each minute, the values that should stabilize.
func (m *mixedLoad) runSoakTest(length time.Duration) error {
	fmt.Println("| minute | requests | resident memory | goroutines | data directory | snapshots |\n|--:|--:|--:|--:|--:|--:|")
	start := time.Now()
	for minute := 1; time.Duration(minute)*time.Minute <= length; minute++ {
		if err := m.runUntil(start.Add(time.Duration(minute) * time.Minute)); err != nil {
			return err
		}
		resident, memoryErr := m.getResidentBytes()
		goroutines, metricsErr := m.getMetric("go_goroutines")
		snapshots, snapshotsErr := m.getMetric(`tollboard_snapshots_total{outcome="ok"}`)
		if err := errors.Join(memoryErr, metricsErr, snapshotsErr); err != nil {
			return err
		}
		fmt.Printf("| %d | %s | %s | %s | %s | %s |\n", minute, humanize.Comma(int64(m.requests)),
			humanize.Bytes(uint64(resident)), goroutines, humanize.Bytes(m.getDiskBytes()), snapshots)
	}
	return nil
}

func (d *deployment) getBody(path string) ([]byte, error) {
	var body bytes.Buffer
	err := d.sendRequest("GET", path, "", &body)
	return body.Bytes(), err
}

func (d *deployment) getMetric(name string) (string, error) {
	text, err := d.getBody("/metrics")
	match := regexp.MustCompile(`\n` + regexp.QuoteMeta(name) + ` (\S+)`).FindSubmatch(text)
	if match == nil {
		return "", errors.Join(fmt.Errorf("no metric %s", name), err)
	}
	return string(match[1]), nil
}

func (d *deployment) getDiskBytes() (total uint64) {
	files, _ := filepath.Glob(filepath.Join(d.dir, "tollboard-data", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil { // A snapshot may have just replaced it.
			total += uint64(info.Size())
		}
	}
	return total
}
