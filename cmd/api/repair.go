package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tollboard/tollboard/store/embedded"
)

type repairCommand struct {
	DataDir  string `default:"./tollboard-data" help:"The data directory. The service must be stopped."`
	Truncate bool   `env:"-" help:"Discard the log from the first damaged byte onward. Without this flag nothing is changed."`
}

// Run returns an error if the directory is still damaged afterwards.
func (c *repairCommand) Run(term terminal) error {
	plan, err := embedded.Repair(c.DataDir, c.Truncate)
	if err != nil {
		return err
	}
	contents := fmt.Sprintf("%d log records", plan.RetainedRecordCount)
	if plan.SnapshotBytes > 0 {
		contents = fmt.Sprintf("the snapshot (%s) and %s", humanize.IBytes(uint64(plan.SnapshotBytes)), contents)
	}
	if plan.Damage == nil {
		_, err := fmt.Fprintf(term.stdout, "%s needs no repair: it holds %s.\n", c.DataDir, contents)
		return err
	}

	var report strings.Builder
	fmt.Fprintf(&report, "Damage:   %v\nRetained: %s\n", plan.Damage, contents)
	for _, loss := range plan.Losses {
		fmt.Fprintf(&report, "Lost:     %s from offset %d: at least %d bytes, including %d intact records\n",
			loss.File, loss.Offset, loss.ByteCount, loss.IntactRecordCount)
	}
	if c.Truncate {
		report.WriteString("The log was truncated. The service can start, without the writes after the last retained record.\n")
	} else {
		report.WriteString("Truncation discards every write after the last retained record, including acknowledged ones.\n")
		err = errors.New("nothing was changed: restore a backup, or copy the directory and repeat this command with --truncate")
	}
	_, writeErr := fmt.Fprint(term.stdout, report.String())
	return errors.Join(err, writeErr)
}
