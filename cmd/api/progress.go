package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// newProgressBar returns a bar that shows only on a terminal. A total of -1 is
// unknown. The caller must Close it.
func (t terminal) newProgressBar(label string, total int64) *progressbar.ProgressBar {
	file, ok := t.stderr.(*os.File)
	return progressbar.NewOptions64(total,
		progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetWriter(t.stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}
