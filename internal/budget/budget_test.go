package budget_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/budget"
)

func TestLargeRequestsLeaveCapacityForSmallRequestsAndConnections(t *testing.T) {
	buffers := budget.New(16 << 20)
	first, second := buffers.NewRequestAccount(0), buffers.NewRequestAccount(0)
	require.ErrorIs(t, first.Resize(15<<20), apierror.TooLarge)
	require.NoError(t, first.Resize(14<<20))
	require.ErrorIs(t, second.Resize(budget.MaxSmallRequest+1), budget.ErrExhausted)
	assert.Equal(t, budget.Usage{UsedBytes: 14 << 20, RejectionCount: 2}, buffers.GetUsage()[budget.LargeRequest])

	small, connections := buffers.NewAccount(budget.SmallRequest), buffers.NewAccount(budget.Connection)
	require.NoError(t, small.Resize(1<<20))
	require.ErrorIs(t, small.Grow(1), budget.ErrExhausted)
	require.NoError(t, connections.Resize(1<<20))
	require.ErrorIs(t, connections.Grow(1), budget.ErrExhausted)

	withinAllowance := buffers.NewRequestAccount(8 << 10)
	require.NoError(t, withinAllowance.Resize(8<<10))
	first.Release()
	require.NoError(t, second.Resize(1<<20))
}

func TestUsageIsTheSumOfTheAccounts(t *testing.T) {
	const size = 4 << 20
	rapid.Check(t, func(t *rapid.T) {
		buffers := budget.New(size)
		accounts := []budget.Account{
			buffers.NewAccount(budget.Connection), buffers.NewAccount(budget.Stream), buffers.NewAccount(budget.SmallRequest),
			buffers.NewRequestAccount(0), buffers.NewRequestAccount(0), buffers.NewRequestAccount(5000),
		}
		for range 50 {
			account := &accounts[rapid.IntRange(0, len(accounts)-1).Draw(t, "index")]
			previousSize, requestedSize := account.GetSize(), rapid.IntRange(0, size).Draw(t, "size")
			if account.Resize(requestedSize) == nil {
				require.Equal(t, requestedSize, account.GetSize())
			} else {
				require.Greater(t, requestedSize, previousSize, "shrinking must not fail")
				require.Equal(t, previousSize, account.GetSize())
			}
			var expected, actual int
			for i := range accounts {
				expected += accounts[i].GetReservedSize()
			}
			for _, usage := range buffers.GetUsage() {
				require.GreaterOrEqual(t, usage.UsedBytes, int64(0))
				actual += int(usage.UsedBytes)
			}
			require.Equal(t, expected, actual)
			require.LessOrEqual(t, actual, size)
		}
	})
}
