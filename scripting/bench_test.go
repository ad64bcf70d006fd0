package scripting_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkSlidingWindow(b *testing.B) {
	c := newClient(b, longTimeoutOptions)
	args := []string{"EVALSHA", c.runCommand("SCRIPT", "LOAD", slidingWindow).Text, "1", "key", "", "", "100", ""}
	timestamps := make([]string, 1<<16)
	for i := range timestamps {
		timestamps[i] = strconv.Itoa(1_700_000_000_000 + i)
	}
	const window = 10
	b.ReportAllocs()
	for i := window; b.Loop(); i++ {
		if i == len(timestamps) {
			i = window
			c.runCommand("DEL", "key")
		}
		args[4], args[5], args[7] = timestamps[i-window], timestamps[i], timestamps[i]
		if actual := c.runCommand(args...); actual.Int != 0 || actual.Text != "" {
			require.Fail(b, "not admitted", actual)
		}
	}
}

func BenchmarkEmptyScript(b *testing.B) {
	c := newClient(b, longTimeoutOptions)
	args := []string{"EVALSHA", c.runCommand("SCRIPT", "LOAD", "return 1").Text, "0"}
	b.ReportAllocs()
	for b.Loop() {
		c.runCommand(args...)
	}
}
