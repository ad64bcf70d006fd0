package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/scripting"
	"github.com/tollboard/tollboard/server/memory"
	"github.com/tollboard/tollboard/server/metrics"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/valkey"
)

// storage holds the store and the resources sized by the memory limit.
type storage struct {
	store interface {
		store.Store
		store.Data
	}
	maxMemory int64
	// buffers is shared by all listeners.
	buffers *budget.Budget

	// engine and requestSnapshot are nil with a shared store.
	engine          *engine.Engine
	requestSnapshot func()
	// fallback counts usage during an outage of a shared store, and is otherwise nil.
	fallback store.Store
}

func (s *Server) openStorage(ctx context.Context) error {
	s.maxMemory = cmp.Or(s.config.MaxMemory, memory.GetDefaultLimit())
	if s.config.TuneGarbageCollector {
		memory.TuneGarbageCollector(ctx, s.maxMemory)
	}
	s.buffers = budget.New(memory.GetBufferBudgetSize(s.maxMemory))
	if s.config.Store != "" {
		return s.openSharedStore(ctx)
	}
	return s.openEmbeddedStore()
}

func (s *Server) openEmbeddedStore() error {
	options := embedded.Options{
		Dir:         s.config.DataDir,
		RelaxedSync: s.config.Fsync == FsyncEverySecond,
		OnSync:      s.metrics.RegisterHistogram("fsync_duration_seconds", "Duration of each fsync of the log."),
		MaxMemory:   s.maxMemory,
		Logger:      s.logger,
		Scripts: scripting.Options{
			Timeout:   s.config.ScriptTimeout,
			MaxMemory: s.config.ScriptMaxMemory,
			MaxSource: s.config.ScriptMaxSource,
			MaxDepth:  s.config.ScriptMaxDepth,
			Logger:    s.logger,
		},
	}
	if s.config.Ephemeral {
		options.Dir = ""
	}
	local, err := embedded.Open(options)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, local.Close)
	s.store, s.engine, s.requestSnapshot = local, local.Engine(), local.RequestSnapshot
	s.api.Backup = local.Backup
	s.api.StoreHealth = func() (problems, warnings []string) {
		if local.DiskStats().Full {
			problems = append(problems, "the disk is full, so writes are rejected")
		}
		if local.IsMemoryFull() {
			problems = append(problems, "memory is full: the data has reached --max-memory, so writes that add data are rejected")
		}
		return problems, nil
	}
	s.registerEmbeddedMetrics(local)
	return nil
}

func (s *Server) openSharedStore(ctx context.Context) error {
	shared, err := valkey.Open(ctx, s.config.Store, valkey.Options{Logger: s.logger, OnRestart: s.boardRestores.sendNotification})
	if err != nil {
		return newConfigError(err, "Store")
	}
	s.closers = append(s.closers, shared.Close)
	local, err := embedded.Open(embedded.Options{MaxMemory: s.maxMemory, Logger: s.logger})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, local.Close)
	s.store, s.fallback = s.newCountingStore(shared), local
	s.api.SharedStore = true
	s.api.Backup = func() (*journal.Backup, error) {
		return nil, errBackupUnsupported
	}
	s.api.StoreHealth = func() (problems, warnings []string) { return describeStoreHealth(shared.Health(), time.Now()) }
	s.metrics.RegisterCounters("store_data_losses_total", "Times that the store was found to have lost its data.", nil, func(report metrics.Report) {
		report(float64(shared.Health().DataLoss.Count))
	})
	return nil
}

// dataLossProblemDuration is how long a data loss makes /readyz degraded.
const dataLossProblemDuration = 15 * time.Minute

// describeStoreHealth lists a data loss as a problem at first, and then as a warning.
func describeStoreHealth(health valkey.Health, now time.Time) (problems, warnings []string) {
	if health.DataLoss.Count == 0 {
		return health.Problems, health.Warnings
	}
	message := fmt.Sprintf("the store lost its data (detected at %s): scores, usage, stored policies, overrides, bans and scripts must be restored",
		health.DataLoss.DetectedAt.UTC().Format(time.RFC3339))
	if now.Sub(health.DataLoss.DetectedAt) < dataLossProblemDuration {
		return append(health.Problems, message), health.Warnings
	}
	return health.Problems, append(health.Warnings, message)
}

// errBackupUnsupported is returned for /backup on a shared store.
var errBackupUnsupported = apierror.New(apierror.Conflict, "backup_unsupported", "with --store the data is on Valkey or Redis: back it up with its own tools")
