package engine

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tollboard/tollboard/engine/keyspace"
)

// Persistence is the state of an engine's files, for INFO and CONFIG GET.
type Persistence struct {
	// Fsync is "always" or "everysec".
	Fsync                   string
	SnapshotBytes, LogBytes int64
	// LastSnapshot is zero until one has been taken.
	LastSnapshot time.Time
	// DiskFull is set while writes are rejected for lack of disk space.
	DiskFull bool
}

// SetPersistence marks the engine as durable. state is called under the user
// partition's lock. Call SetPersistence before the first session.
func (e *Engine) SetPersistence(state func() Persistence) { e.persistence = state }

// infoReport is the text of INFO.
type infoReport struct{ strings.Builder }

func (r *infoReport) writeLine(format string, args ...any) { fmt.Fprintf(r, format+"\r\n", args...) }

var infoSections = []struct {
	title string
	write func(*infoReport, *Call)
}{
	{"Server", (*infoReport).writeServer},
	{"Clients", (*infoReport).writeClients},
	{"Memory", (*infoReport).writeMemory},
	{"Persistence", (*infoReport).writePersistence},
	{"Stats", (*infoReport).writeStats},
	{"Replication", (*infoReport).writeReplication},
	{"Commandstats", (*infoReport).writeCommandStats},
	{"Errorstats", (*infoReport).writeErrorStats},
	{"Cluster", (*infoReport).writeCluster},
	{"Keyspace", (*infoReport).writeKeyspace},
}

func info(c *Call) error {
	isRequested := func(name string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg string) bool { return isKeyword(arg, name) })
	}
	all, isDefault := isRequested("all") || isRequested("everything"), isRequested("default") || len(c.Args) == 1
	var r infoReport
	for _, section := range infoSections {
		if all || isRequested(section.title) || isDefault && section.title != "Commandstats" {
			if r.Len() > 0 {
				r.writeLine("")
			}
			r.writeLine("# %s", section.title)
			section.write(&r, c)
		}
	}
	c.Verbatim("txt", r.String())
	return nil
}

func (r *infoReport) writeServer(c *Call) {
	uptime := max(c.Engine.now().Sub(c.Engine.started), 0)
	r.writeLine("redis_version:%s", RedisVersion)
	r.writeLine("server_name:tollboard")
	r.writeLine("redis_mode:standalone")
	r.writeLine("os:%s %s", runtime.GOOS, runtime.GOARCH)
	r.writeLine("arch_bits:%d", strconv.IntSize)
	r.writeLine("process_id:%d", os.Getpid())
	r.writeLine("server_time_usec:%d", c.Tx.NowMicro())
	r.writeLine("uptime_in_seconds:%d", uptime/time.Second)
	r.writeLine("uptime_in_days:%d", uptime/(24*time.Hour))
}

func (r *infoReport) writeClients(c *Call) {
	blocked := 0
	for _, s := range c.Engine.sessions {
		if s.blocked != nil {
			blocked++
		}
	}
	r.writeLine("connected_clients:%d", len(c.Engine.sessions))
	r.writeLine("blocked_clients:%d", blocked)
	r.writeLine("total_blocking_keys:%d", len(c.Engine.waiters))
}

func (r *infoReport) writeMemory(c *Call) {
	space := c.Engine.space
	users, records, usage := space.UsedBytes(keyspace.UserArea), space.UsedBytes(keyspace.RecordArea), space.UsedBytes(keyspace.UsageArea)
	r.writeLine("used_memory:%d", users+records+usage)
	r.writeLine("used_memory_human:%s", humanize.IBytes(uint64(users+records+usage)))
	r.writeLine("used_memory_dataset:%d", users)
	r.writeLine("used_memory_records:%d", records)
	r.writeLine("used_memory_limiter:%d", usage)
	r.writeLine("maxmemory:%d", space.MaxMemory())
	r.writeLine("maxmemory_human:%s", humanize.IBytes(uint64(space.MaxMemory())))
	r.writeLine("maxmemory_policy:noeviction")
}

func (r *infoReport) writePersistence(c *Call) {
	r.writeLine("loading:0") // No session starts before the data is loaded.
	if c.Engine.persistence == nil {
		r.writeLine("aof_enabled:0")
		return
	}
	state, status := c.Engine.persistence(), "ok"
	if state.DiskFull {
		status = "err"
	}
	r.writeLine("aof_enabled:1")
	r.writeLine("aof_last_write_status:%s", status)
	r.writeLine("aof_base_size:%d", state.SnapshotBytes)
	r.writeLine("aof_current_size:%d", state.SnapshotBytes+state.LogBytes)
	r.writeLine("rdb_last_save_time:%d", max(state.LastSnapshot.Unix(), 0))
}

func (r *infoReport) writeStats(c *Call) {
	counts := &c.Engine.stats
	var calls int64
	for _, command := range c.Engine.listCommandsAndSubcommands() {
		calls += command.stats.calls.Load()
	}
	r.writeLine("total_connections_received:%d", counts.connections)
	r.writeLine("total_commands_processed:%d", calls)
	r.writeLine("expired_keys:%d", c.Tx.ExpiredKeyCount()-counts.expiredBefore)
	r.writeLine("evicted_keys:0")
	r.writeLine("keyspace_hits:%d", counts.hits)
	r.writeLine("keyspace_misses:%d", counts.misses)
	r.writeLine("total_error_replies:%d", counts.errorReplies)
}

// writeReplication and writeCluster report a standalone server.
func (r *infoReport) writeReplication(*Call) {
	r.writeLine("role:master")
	r.writeLine("connected_slaves:0")
}

func (r *infoReport) writeCluster(*Call) { r.writeLine("cluster_enabled:0") }

// writeCommandStats estimates times from the calls that were timed.
func (r *infoReport) writeCommandStats(c *Call) {
	for _, command := range c.Engine.listCommandsAndSubcommands() {
		counts := command.stats
		calls, rejected := counts.calls.Load(), counts.rejected.Load()
		if calls <= 0 && rejected == 0 {
			continue
		}
		perCall := float64(counts.timedNanos.Load()) / 1000 / float64(max(counts.timedCalls.Load(), 1))
		r.writeLine("cmdstat_%s:calls=%d,usec=%.0f,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			command.Name, calls, perCall*float64(calls), perCall, rejected, counts.failed.Load())
	}
}

func (r *infoReport) writeErrorStats(c *Call) {
	// Scripts can return arbitrary codes, which must not be parsed as another field.
	sanitizer := strings.NewReplacer("#", "_", ":", "_", "\r", "_", "\n", "_")
	counts := c.Engine.stats.errors
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		r.writeLine("errorstat_%s:count=%d", sanitizer.Replace(code), counts[code])
	}
}

func (r *infoReport) writeKeyspace(c *Call) {
	defer c.Tx.SelectDB(c.Tx.SelectedDB())
	for db := range keyspace.Databases {
		c.Tx.SelectDB(db)
		if keys, volatile := c.Tx.CountKeys(); keys > 0 {
			// Parsers expect avg_ttl, and 0 is how Redis says that it is not known.
			r.writeLine("db%d:keys=%d,expires=%d,avg_ttl=0", db, keys, volatile)
		}
	}
}
