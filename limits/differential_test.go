package limits_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/lua"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

// generateChecks returns one to three checks of distinct algorithms, on few keys.
func generateChecks(rng *rand.Rand) (checks []limits.Check) {
	for _, index := range rng.Perm(len(allAlgorithms))[:1+rng.IntN(2)*rng.IntN(3)] {
		check := limits.Check{
			Key: strconv.Itoa(rng.IntN(2)), Cost: 1 + rng.Int64N(2)*rng.Int64N(90), Peek: rng.IntN(10) == 0,
			Limit: limits.Limit{Limit: 50 + rng.Int64N(2)*250, Window: limits.Window(time.Second), Algorithm: allAlgorithms[index]},
		}
		switch algorithm := check.Limit.Algorithm; {
		case rng.IntN(4) > 0:
		case algorithm == limits.FixedWindow:
			check.Limit.Window, check.Limit.Timezone = limits.Day, []string{"Pacific/Kiritimati", "Pacific/Honolulu"}[rng.IntN(2)]
		case algorithm == limits.TokenBucket || algorithm == limits.SlidingCounter:
			check.Key, check.Limit.Limit, check.Cost = "large", limits.MaxLimit-rng.Int64N(9), 1+rng.Int64N(limits.MaxLimit)
		}
		checks = append(checks, check)
	}
	return checks
}

func TestCompiledScriptsAgreeWithLua(t *testing.T) {
	s, masked := storetest.OpenDifferential(t), make(chan struct{})
	capacity := &switchableStore{Store: s}
	r := newFixture(t, capacity, s.Clock, limits.Options{Logger: quietOptions.Logger, OnKeysMasked: func() { close(masked) }})

	r.algorithm = limits.SlidingWindow
	r.mustAllow(withCost(3, r.definePolicy("api", limits.Policy{}, r.newLimit(5, time.Hour), limits.Limit{Limit: 5, Window: limits.Month})))
	r.MaskKeys("api", "api")
	<-masked

	rng, leases := rand.New(rand.NewPCG(16, 1)), []limits.Lease{}
	for step := range 1500 {
		if step > 900 && rng.IntN(25) == 0 {
			capacity.isFull.Store(!capacity.isFull.Load())
		}
		elapsed := time.Duration(rng.Int64N(2)*rng.Int64N(150_000)) * time.Microsecond
		if rng.IntN(40) == 0 {
			elapsed *= -10
		}
		s.AdvanceClock(elapsed)

		var err error
		switch checks, requestID := generateChecks(rng), []string{"", "a", strconv.Itoa(step)}[rng.IntN(3)]; rng.IntN(12) {
		case 0:
			_, err = r.Charge(t.Context(), requestID, checks...)
		case 1:
			_, err = r.Refund(t.Context(), requestID, checks...)
		case 2:
			_, err = r.Reset(t.Context(), checks[0])
		case 3:
			for _, lease := range leases[max(0, len(leases)-2):] {
				_, err = r.Renew(t.Context(), lease)
				_, _ = r.Release(t.Context(), leases[rng.IntN(len(leases))])
			}
		case 4:
			denyAll, _ := r.Prepare("blocked", limits.Policy{})
			r.mustAllow(append(checks, limits.Check{Key: "0", Prepared: denyAll})...)
		default:
			if lease := r.mustAllow(checks...).Lease; lease != "" {
				leases = append(leases, lease)
			}
		}
		if err != nil {
			require.Regexp(t, "^(request_id|algorithm|lease): ", err.Error(), "only a rejected request may fail, and never a script")
		}
	}
	s.RequireAllScriptsCompared("lua")

	wrongType := store.Call{Script: lua.KeyMerge, Keys: []string{"tb:u:{wrong}::w1s"}, Args: []string{"string", "4000000000000", "short"}}
	_, err := s.Run(t.Context(), wrongType)
	require.NoError(t, err)
	r.algorithm = limits.SlidingWindow
	_, err = r.Allow(t.Context(), withKey("wrong", r.newCheck(5, time.Second)))
	assert.ErrorContains(t, err, "WRONGTYPE")

	wrongType.Keys[0] = "tb:u:{truncated}::b1s"
	_, err = s.Run(t.Context(), wrongType)
	require.NoError(t, err)
	r.algorithm = limits.TokenBucket
	_, err = r.Allow(t.Context(), withKey("truncated", r.newCheck(5, time.Second)))
	assert.ErrorContains(t, err, "struct.unpack needs")
}

// The first release wrote idempotency records with cmsgpack.pack.
var packRecordScript = store.NewScript("pack_record", "#!lua", `
local digest, results = cmsgpack.unpack(redis.call('GET', KEYS[1]))
return cmsgpack.pack(digest, results) == redis.call('GET', KEYS[1]) and #results`)

func TestIdempotencyRecordsAreMessagePack(t *testing.T) {
	forEachStore(t, func(t *testing.T, r *fixture) {
		for _, limitCount := range []int{1, 15, 16} {
			var policy limits.Policy
			for i := range limitCount {
				policy.Limits = append(policy.Limits, r.newLimit(9, time.Duration(i+1)*time.Hour))
			}
			check, requestID := r.definePolicy("api", policy), strconv.Itoa(limitCount)
			first := r.requireDecision(r.Charge(t.Context(), requestID, check))
			count, err := r.store.Run(t.Context(), store.Call{Script: packRecordScript, Keys: []string{"tb:u:{k}:api:id:" + requestID}})
			require.NoError(t, err)
			assert.EqualValues(t, limitCount, count.Int)
			r.mustAllow(check)
			assert.Equal(t, first, r.requireDecision(r.Charge(t.Context(), requestID, check)))
		}
	})
}
