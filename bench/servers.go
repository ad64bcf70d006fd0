//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"
)

// Servers, with their stores, share one core; the load has the other.
const (
	serverCore = 0
	loadCore   = 1
)

// durabilityMode is how both sides of a comparison treat the disk.
type durabilityMode uint8

const (
	inMemory durabilityMode = iota
	// asyncFsync is Tollboard's default for limiter hits: written, not waited for.
	asyncFsync
	// syncFsync is Tollboard's default for all else: acknowledged after fsync.
	syncFsync
)

// deployment is one side of a comparison: its processes and their addresses.
type deployment struct {
	durability        durabilityMode
	dir               string
	http, resp, grpc  string
	processes         []*exec.Cmd
	usesExternalStore bool
}

func newDeployment(durability durabilityMode) (*deployment, error) {
	d := &deployment{durability: durability}
	for _, addr := range []*string{&d.http, &d.resp, &d.grpc} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		*addr = listener.Addr().String()
	}
	var err error
	d.dir, err = os.MkdirTemp("", "tollboard-bench")
	return d, err
}

// startProcess starts a program on the servers' core and waits until it is ready.
func (d *deployment) startProcess(isReady func() bool, args ...string) error {
	output, err := os.Create(filepath.Join(d.dir, filepath.Base(args[0])+".out"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command("taskset", append([]string{"--cpu-list", strconv.Itoa(serverCore)}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	d.processes = append(d.processes, cmd)
	for start := time.Now(); !isReady(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > stallTimeout {
			processOutput, _ := os.ReadFile(output.Name())
			return fmt.Errorf("%s did not start: %s", args[0], processOutput)
		}
	}
	return nil
}

// stopProcesses stops the processes cleanly, and keeps their files.
func (d *deployment) stopProcesses() {
	for _, cmd := range d.processes {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // webdis reports the signal as a failure.
	}
	d.processes = nil
}

// signalProcessGroups signals the processes and their children, such as Valkey's AOF rewrite.
func (d *deployment) signalProcessGroups(signal syscall.Signal) (err error) {
	for _, cmd := range d.processes {
		err = errors.Join(err, syscall.Kill(-cmd.Process.Pid, signal))
	}
	return err
}

func (d *deployment) stopAndRemove() {
	d.stopProcesses()
	os.RemoveAll(d.dir)
}

func (d *deployment) newReadinessProbe(path string) func() bool {
	return func() bool { return d.sendRequest("GET", path, "", io.Discard) == nil }
}

// sendRequest makes one HTTP request, and copies its reply to w.
func (d *deployment) sendRequest(method, path, body string, w io.Writer) error {
	request, err := http.NewRequest(method, "http://"+d.http+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	_, err = io.Copy(w, response.Body)
	return err
}

func (d *deployment) startTollboard(flags ...string) error {
	err := errors.Join(
		os.WriteFile(filepath.Join(d.dir, "config.yaml"), []byte(tollboardConfig), 0o600),
		os.MkdirAll(filepath.Join(d.dir, "envoy"), 0o700),
		os.WriteFile(filepath.Join(d.dir, "envoy", "edge.yaml"), []byte(envoyRules), 0o600))
	if err != nil {
		return err
	}
	args := []string{*binary, "--http", d.http, "--grpc", d.grpc, "--config", "config.yaml", "--envoy-config", "envoy"}
	if !d.usesExternalStore {
		args = append(args, "--resp", d.resp)
		if d.durability == inMemory {
			args = append(args, "--ephemeral")
		}
	}
	return d.startProcess(d.newReadinessProbe("/readyz"), append(args, flags...)...)
}

func (d *deployment) startValkey(durability durabilityMode) error {
	host, port, _ := net.SplitHostPort(d.resp)
	args := []string{"valkey-server", "--bind", host, "--port", port, "--save", ""}
	switch durability {
	case asyncFsync:
		args = append(args, "--appendonly", "yes", "--appendfsync", "everysec")
	case syncFsync:
		args = append(args, "--appendonly", "yes", "--appendfsync", "always")
	}
	return d.startProcess(func() bool {
		conn, err := net.Dial("tcp", d.resp)
		return err == nil && conn.Close() == nil && d.sendCommand("PING") == nil
	}, args...)
}

// startWebdis puts HTTP in front of the deployment's Valkey. One thread with
// one connection is its fastest setting on one core.
func (d *deployment) startWebdis() error {
	_, valkeyPort, _ := net.SplitHostPort(d.resp)
	_, httpPort, _ := net.SplitHostPort(d.http)
	config := fmt.Sprintf(`{"redis_host":"127.0.0.1","redis_port":%s,"http_host":"127.0.0.1","http_port":%s,
		"threads":1,"pool_size":1,"daemonize":false,"verbosity":0,"logfile":"webdis.log"}`, valkeyPort, httpPort)
	if err := os.WriteFile(filepath.Join(d.dir, "webdis.json"), []byte(config), 0o600); err != nil {
		return err
	}
	return d.startProcess(d.newReadinessProbe("/PING"), "webdis", "webdis.json")
}

// sendCommand sends one command over RESP.
func (d *deployment) sendCommand(args ...any) error {
	client := redis.NewClient(&redis.Options{Addr: d.resp, ReadTimeout: stallTimeout, MaxRetries: -1})
	defer client.Close()
	return client.Do(context.Background(), args...).Err()
}

// runLoad sends a load to the listener of its traffic's protocol.
func (d *deployment) runLoad(l load) (loadResult, error) {
	if l.addr = d.resp; l.traffic.isHTTP {
		l.addr, l.pipeline = d.http, 1
	}
	return l.runLoad()
}

// getCPUTime returns the cumulative CPU time of the process at the given index.
func (d *deployment) getCPUTime(process int) time.Duration {
	var used unix.Timespec
	// This is the clock ID that clock_getcpuclockid returns.
	_ = unix.ClockGettime(int32(^d.processes[process].Process.Pid<<3|2), &used)
	return time.Duration(used.Nano())
}

// getTotalCPUTime returns the cumulative CPU time of all the processes.
func (d *deployment) getTotalCPUTime() (total time.Duration) {
	for i := range d.processes {
		total += d.getCPUTime(i)
	}
	return total
}

// getResidentBytes returns the resident memory of the deployment's first process.
func (d *deployment) getResidentBytes() (float64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", d.processes[0].Process.Pid))
	fields := strings.Fields(string(statm))
	if len(fields) < 2 {
		return 0, errors.Join(errors.New("cannot read resident memory"), err)
	}
	pages, err := strconv.ParseFloat(fields[1], 64)
	return pages * float64(os.Getpagesize()), err
}
