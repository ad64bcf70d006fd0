//go:build linux

package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// loadTool is a third-party load generator that repeats a workload's throughput measurement.
type loadTool struct {
	program string
	// buildArguments returns the command-line arguments that send l to d.
	buildArguments func(d *deployment, l load) ([]string, error)
	// ratePattern captures the requests per second in the program's output.
	ratePattern *regexp.Regexp
}

var (
	wrk             = &loadTool{"wrk", buildWrkArguments, regexp.MustCompile(`requests_per_second=([\d.]+)`)}
	valkeyBenchmark = &loadTool{"valkey-benchmark", buildValkeyBenchmarkArguments, regexp.MustCompile(`(?m)^"[^"]*","([\d.]+)"`)}
)

//go:embed wrk.lua
var wrkScript []byte

// buildWrkArguments writes wrk's script and its requests to d's directory.
func buildWrkArguments(d *deployment, l load) ([]string, error) {
	scriptPath, requestsPath := filepath.Join(d.dir, "wrk.lua"), filepath.Join(d.dir, "wrk-requests")
	err := errors.Join(os.WriteFile(scriptPath, wrkScript, 0o600), os.WriteFile(requestsPath, l.traffic.appendRequests(nil, l.requests), 0o600))
	return []string{
		"--threads", "1", "--connections", strconv.Itoa(l.connections), "--duration", "1h", "--timeout", fmt.Sprint(stallTimeout.Seconds()),
		"--script", scriptPath, "http://" + d.http, "--", requestsPath, strconv.Itoa(len(l.traffic.template)), strconv.Itoa(l.connections),
	}, err
}

// buildValkeyBenchmarkArguments translates the placeholders of l's command. valkey-benchmark has no
// clock or serial number, so the time is constant during a round and {i} is random.
func buildValkeyBenchmarkArguments(d *deployment, l load) ([]string, error) {
	const randomInteger = "__rand_int__"
	now := time.Now()
	command := strings.NewReplacer("{k}", randomInteger, "{v}", randomInteger, "{i}", randomInteger,
		"{now}", fmt.Sprint(now.UnixMilli()), "{cutoff}", fmt.Sprint(now.Add(-time.Minute).UnixMilli())).Replace(l.traffic.command)
	host, port, err := net.SplitHostPort(d.resp)
	return append([]string{
		"-h", host, "-p", port, "-c", strconv.Itoa(l.connections), "-P", strconv.Itoa(l.pipeline), "-n", strconv.Itoa(l.requests),
		"-r", strconv.Itoa(l.traffic.keyCount), "--seed", fmt.Sprint(l.traffic.rng.Int32()), "--csv", "--",
	}, strings.Fields(command)...), err
}

// runLoad sends l to d from the load's core, which the program inherits from this process.
// Both programs exit with a failure after an error reply.
func (t *loadTool) runLoad(d *deployment, l load) (loadResult, error) {
	arguments, err := t.buildArguments(d, l)
	if err != nil {
		return loadResult{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), stallTimeout)
	defer cancel()
	cmd, start := exec.CommandContext(ctx, t.program, arguments...), time.Now()
	output, err := cmd.CombinedOutput()
	elapsed := time.Since(start)
	if err != nil {
		return loadResult{}, fmt.Errorf("%s: %w: %s", t.program, errors.Join(err, ctx.Err()), output)
	}
	match := t.ratePattern.FindSubmatch(output)
	if match == nil {
		return loadResult{}, fmt.Errorf("%s: expected output that matches %s, got %q", t.program, t.ratePattern, output)
	}
	perSecond, err := strconv.ParseFloat(string(match[1]), 64)
	cpuTime := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return loadResult{perSecond: perSecond, utilization: cpuTime.Seconds() / elapsed.Seconds()}, err
}
