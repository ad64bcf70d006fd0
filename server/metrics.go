package server

import (
	"slices"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/server/metrics"
	"github.com/tollboard/tollboard/store/embedded"
)

// registerMetrics exports the components' counters, which docs/operations.md lists.
func (s *Server) registerMetrics() {
	m := s.metrics
	m.RegisterCounters("limit_decisions_total", "Rate limit decisions.", []string{"policy", "outcome"}, func(report metrics.Report) {
		for _, stats := range s.limiter.GetStats() {
			report(float64(stats.Allowed), stats.Policy, "allowed")
			report(float64(stats.Denied), stats.Policy, "denied")
			report(float64(stats.ShadowDenied), stats.Policy, "shadow_denied")
		}
	})
	m.RegisterCounters("limit_degraded_total", "Decisions made by on_store_error or the overflow table.", []string{"policy"}, func(report metrics.Report) {
		for _, stats := range s.limiter.GetStats() {
			report(float64(stats.Degraded), stats.Policy)
		}
	})
	m.RegisterGauges("limit_overflow", "1 for each policy whose state does not fit in limiter memory.", []string{"policy"}, func(report metrics.Report) {
		overflowing := s.limiter.ListOverflowingPolicies()
		for _, stats := range s.limiter.GetStats() {
			report(convertBoolToGauge(slices.Contains(overflowing, stats.Policy)), stats.Policy)
		}
	})
	m.RegisterCounters("score_posts_total", "Scores accepted.", nil, func(report metrics.Report) {
		report(float64(s.boards.GetPostCount()))
	})
	m.RegisterGauges("store_healthy", "1 unless the store is unreachable or its memory or disk is full.", nil, func(report metrics.Report) {
		problems, _ := s.api.StoreHealth()
		report(convertBoolToGauge(len(problems) == 0))
	})
	m.RegisterGauges("buffer_max_bytes", "The size of the buffer budget.", nil, func(report metrics.Report) {
		report(float64(s.buffers.GetSize()))
	})
	m.RegisterGauges("buffer_used_bytes", "Memory reserved from the buffer budget.", []string{"class"}, func(report metrics.Report) {
		for class, usage := range s.buffers.GetUsage() {
			report(float64(usage.UsedBytes), budget.Class(class).String())
		}
	})
	m.RegisterCounters("buffer_rejections_total", "Reservations that the buffer budget rejected.", []string{"class"}, func(report metrics.Report) {
		for class, usage := range s.buffers.GetUsage() {
			report(float64(usage.RejectionCount), budget.Class(class).String())
		}
	})
	m.RegisterGauges("config_last_reload_successful", "1 unless the last reload was rejected.", nil, func(report metrics.Report) {
		report(convertBoolToGauge(!s.reloadFailed.Load()))
	})
}

func (s *Server) registerEmbeddedMetrics(local *embedded.Store) {
	m, keys := s.metrics, local.Engine().Keyspace()
	m.RegisterGauges("memory_used_bytes", "Memory used by data.", []string{"area"}, func(report metrics.Report) {
		report(float64(keys.UsedBytes(keyspace.UserArea)), "keys")
		report(float64(keys.UsedBytes(keyspace.UsageArea)), "limits")
		report(float64(keys.UsedBytes(keyspace.RecordArea)), "leaderboards")
	})
	m.RegisterGauges("memory_max_bytes", "The memory limit for data.", nil, func(report metrics.Report) {
		report(float64(keys.MaxMemory()))
	})
	m.RegisterGauges("disk_bytes", "Size of the files that a restart would read.", []string{"file"}, func(report metrics.Report) {
		disk := local.DiskStats()
		report(float64(disk.SnapshotBytes), "snapshot")
		report(float64(disk.LogBytes), "log")
	})
	m.RegisterCounters("snapshots_total", "Snapshots attempted.", []string{"outcome"}, func(report metrics.Report) {
		disk := local.DiskStats()
		report(float64(disk.Snapshots), "ok")
		report(float64(disk.SnapshotFailures), "failed")
	})
	m.RegisterCounters("script_stops_total", "User scripts aborted and rolled back.", []string{"cause"}, func(report metrics.Report) {
		stops := local.Scripts().AbortCounts()
		report(float64(stops.Time), "time")
		report(float64(stops.Memory), "memory")
		report(float64(stops.Depth), "depth")
		report(float64(stops.Killed), "killed")
	})
}

func convertBoolToGauge(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
