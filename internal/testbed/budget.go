package testbed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/budget"
)

// ExhaustBudget reserves all that the classes can take, until release is called.
func ExhaustBudget(t testing.TB, buffers *budget.Budget, classes ...budget.Class) (release func()) {
	t.Helper()
	accounts := make([]budget.Account, len(classes))
	for i, class := range classes {
		availableSize, _ := buffers.GetAvailableSize(class)
		accounts[i] = buffers.NewAccount(class)
		require.NoError(t, accounts[i].Resize(int(availableSize)))
	}
	return func() {
		for i := range accounts {
			accounts[i].Release()
		}
	}
}

// WaitUntilReserved waits until a class has at least minSize bytes reserved.
func WaitUntilReserved(t testing.TB, buffers *budget.Budget, class budget.Class, minSize int64) {
	t.Helper()
	isReserved := func() bool { return buffers.GetUsage()[class].UsedBytes >= minSize }
	require.Eventually(t, isReserved, 10*time.Second, time.Millisecond, "class %s has less than %d bytes reserved", class, minSize)
}

// WaitUntilReleased waits until the classes have no reservation.
func WaitUntilReleased(t testing.TB, buffers *budget.Budget, classes ...budget.Class) {
	t.Helper()
	for _, class := range classes {
		isReleased := func() bool { return buffers.GetUsage()[class].UsedBytes == 0 }
		require.Eventually(t, isReleased, 10*time.Second, time.Millisecond, "class %s still has a reservation", class)
	}
}
