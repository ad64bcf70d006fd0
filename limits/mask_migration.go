package limits

import (
	"context"
	"hash/maphash"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/limits/lua"
	"github.com/tollboard/tollboard/store"
)

// migrationConcurrency lets moves share their waits for the disk or the network.
const migrationConcurrency = 32

// runKeyMigrations masks the stored keys of each policy passed to MaskKeys, and
// retries after a failure, until ctx ends.
func (l *Limiter) runKeyMigrations(ctx context.Context, options Options) {
	for retries := time.Tick(10 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-retries:
		case <-l.maskedPolicies.wakeup:
		}
		if err := l.migrateKeys(ctx, options.OnKeysMasked); err != nil && ctx.Err() == nil {
			options.Logger.Warn("masking stored credentials failed and will be retried", "error", err)
		}
	}
}

func (l *Limiter) migrateKeys(ctx context.Context, onKeysMasked func()) error {
	pending, byFormerName := map[string]*keyMigration{}, map[string]string{}
	for key, value := range l.maskedPolicies.requested.Range {
		policy, migration := key.(string), value.(*keyMigration)
		if _, migrated := l.maskedPolicies.migrated.Get(policy); !migrated {
			if pending[policy] = migration; !migration.finished.Load() {
				byFormerName[migration.formerName] = policy
			}
		}
	}
	if len(byFormerName) > 0 {
		for _, policy := range byFormerName {
			if err := l.maskOverrides(ctx, policy); err != nil {
				return err
			}
		}
		if err := l.overrides.Compact(ctx); err != nil {
			return err
		}
		if err := l.maskUsage(ctx, byFormerName); err != nil {
			return err
		}
		if onKeysMasked != nil {
			onKeysMasked()
		}
	}
	for _, migration := range pending {
		migration.finished.Store(true)
	}
	for policy := range pending {
		if err := l.maskedPolicies.migrated.Put(ctx, policy, true, 0); err != nil {
			return err
		}
	}
	return nil
}

// maskOverrides moves each of a policy's overrides to its masked key.
func (l *Limiter) maskOverrides(ctx context.Context, policy string) error {
	if err := l.overrides.Refresh(ctx); err != nil {
		return err
	}
	var moves errgroup.Group
	moves.SetLimit(migrationConcurrency)
	for o := range l.ListOverrides(policy, "") {
		moves.Go(func() error {
			_, err := l.maskOverrideKey(ctx, policy, o.Key)
			return err
		})
	}
	return moves.Wait()
}

// maskOverrideKey returns the key under which an override is stored, after moving
// any that is still stored under the clear key.
func (l *Limiter) maskOverrideKey(ctx context.Context, policy, key string) (storedKey string, err error) {
	storedKey, pending := l.maskedPolicies.getStoredKey(policy, key)
	if pending == nil || storedKey == key {
		return storedKey, nil
	}
	lock := &pending.overrideLocks[maphash.String(hashSeed, key)%migrationConcurrency]
	lock.Lock()
	defer lock.Unlock()
	from, to := formatOverrideName(policy, key), formatOverrideName(policy, storedKey)
	entry, found := l.overrides.Lookup(from)
	if _, moved := l.overrides.Lookup(to); found && !moved {
		var ttl time.Duration
		if !entry.Expires.IsZero() {
			ttl = max(entry.Expires.Sub(l.store.Now()), time.Millisecond)
		}
		if err := l.overrides.Put(ctx, to, entry.Value, ttl); err != nil {
			return "", err
		}
	}
	if found {
		_, err = l.overrides.Delete(ctx, from)
	}
	return storedKey, err
}

// maskUsage moves every usage key and idempotency record of the policies, which
// are indexed by their former names.
func (l *Limiter) maskUsage(ctx context.Context, policies map[string]string) error {
	return l.store.ScanUsage(ctx, func(usageKeys []string) error {
		var moves errgroup.Group
		moves.SetLimit(migrationConcurrency)
		for _, from := range usageKeys {
			key, parts := store.SplitKey(from)
			if len(parts) == 0 || policies[parts[0]] == "" {
				continue
			}
			parts[0] = policies[parts[0]]
			if to := store.Key(store.Usage, MaskKey(key), parts...); to != from {
				moves.Go(func() error { return l.moveKeys(ctx, keyMove{from, to}) })
			}
		}
		return moves.Wait()
	})
}

// keyMove names the source and destination of a usage key.
type keyMove struct{ from, to string }

// moveKeys copies each source, if it exists, and then deletes it. The two may be
// in different slots, so a move is not atomic; but it can be repeated, and can
// run concurrently with itself.
func (l *Limiter) moveKeys(ctx context.Context, moves ...keyMove) error {
	for _, move := range moves {
		found, err := l.copyKey(ctx, move)
		if found && err == nil {
			_, err = l.store.Run(ctx, store.Call{Script: lua.KeyDelete, Keys: []string{move.from}, NoSync: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Limiter) copyKey(ctx context.Context, move keyMove) (found bool, err error) {
	const pageSize = 1000
	_, parts := store.SplitKey(move.from)
	isLog := len(parts) == 2 && strings.ContainsAny(parts[1][:1], algorithms[SlidingWindow].letter+algorithms[Concurrency].letter)
	for rank := 0; ; rank += pageSize {
		read, keyType := store.Call{Script: lua.KeyRead, Keys: []string{move.from}, NoSync: true}, "string"
		if isLog {
			read.Args, keyType = []string{strconv.Itoa(rank), strconv.Itoa(rank + pageSize - 1)}, "zset"
		}
		page, err := l.store.Run(ctx, read)
		if err != nil || page.Kind == reply.KindNull {
			return false, err
		}
		args, items := []string{keyType, strconv.FormatInt(page.Items[0].Int, 10)}, page.Items[1].Items
		for _, item := range items {
			args = append(args, item.Text)
		}
		_, err = l.store.Run(ctx, store.Call{Script: lua.KeyMerge, Keys: []string{move.to}, Args: args})
		if err != nil || len(items) < pageSize {
			return true, err
		}
	}
}
