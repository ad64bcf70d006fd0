package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/store/valkey"
)

func TestDataLossBecomesAWarning(t *testing.T) {
	health := valkey.Health{DataLoss: valkey.DataLoss{Count: 1, DetectedAt: time.Unix(0, 0)}}
	problems, warnings := describeStoreHealth(health, health.DataLoss.DetectedAt.Add(dataLossProblemDuration))
	assert.Empty(t, problems)
	assert.Len(t, warnings, 1)
}
