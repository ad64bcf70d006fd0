//go:build linux

// Bench runs each workload against Tollboard and against its peer, in turn,
// and prints the median ratios. Run it with "make bench". It needs Linux, two
// cores, valkey-server, valkey-benchmark, webdis and wrk;
// docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/tollboard/tollboard/server/memory"
)

var (
	binary       = flag.String("binary", "tollboard", "the Tollboard binary to measure")
	runPattern   = flag.String("run", "", "run only the rows whose names match this regular expression")
	rounds       = flag.Int("rounds", 0, "rounds of each row (default 15, or 3 for secondary command rows and bulk operations)")
	headlineOnly = flag.Bool("headline", false, "run only the headline rows")
	soakDuration = flag.Duration("soak", 0, "run a mixed load for this long instead")
	profile      = flag.String("profile", "", "save a profile of the mixed load to this file instead")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := runBenchmarks(); err != nil {
		log.Fatal(err)
	}
}

func runBenchmarks() error {
	namePattern, err := regexp.Compile(*runPattern)
	if err != nil {
		return err
	}
	if *rounds < 0 {
		return fmt.Errorf("-rounds must not be negative, got %d", *rounds)
	}
	if *binary, err = filepath.Abs(*binary); err != nil {
		return err
	}
	runtime.LockOSThread() // Servers end with the thread that started them.
	memory.TuneGarbageCollector(context.Background(), 0)
	if err := pinToCores(loadCore); err != nil {
		return fmt.Errorf("the load needs a second core: %w", err)
	}
	if *soakDuration > 0 {
		return withMixedLoad(func(m *mixedLoad) error { return m.runSoakTest(*soakDuration) })
	} else if *profile != "" {
		return withMixedLoad(func(m *mixedLoad) error { return m.saveProfile(*profile) })
	}

	fmt.Println(tableHeader)
	for _, c := range buildComparisons() {
		c.workloads = slices.DeleteFunc(c.workloads, func(w workload) bool { return !namePattern.MatchString(w.name) || *headlineOnly && !w.isHeadline })
		if len(c.workloads) == 0 {
			continue
		}
		if err := c.runWorkloads(); err != nil {
			return err
		}
	}
	return nil
}

// pinToCores restricts every thread of this process to the given cores.
func pinToCores(cores ...int) error {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	runtime.GOMAXPROCS(len(cores))
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		err = errors.Join(err, unix.SchedSetaffinity(id, &set))
	}
	return err
}
