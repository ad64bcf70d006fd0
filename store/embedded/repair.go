package embedded

import (
	"errors"
	"fmt"
	"os"

	"github.com/tollboard/tollboard/engine/journal"
)

// Repair loads the data directory at path and returns the plan that makes it
// usable. It applies the plan only if truncate is set. It fails if the
// directory does not exist or is in use.
func Repair(path string, truncate bool) (*journal.RepairPlan, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	dir, err := journal.OpenDir(path)
	if err != nil {
		return nil, err
	}
	plan, err := journal.PlanRepair(dir, newKeyspace().Replay)
	if err == nil && truncate {
		err = plan.Apply()
	}
	return plan, errors.Join(err, dir.Close())
}
