package respapi

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

// readAll retains arguments without copying them, so it detects buffer reuse.
func readAll(source io.Reader) (commands [][]string, err error) {
	r := reader{source: source}
	for {
		batch, err := r.readBatch(false)
		if err != nil {
			return commands, err
		}
		for _, args := range batch {
			commands = append(commands, slices.Clone(args))
		}
	}
}

func TestParsingIsIndependentOfPacketSize(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	size := func() int { return 1 + rng.IntN(1<<rng.IntN(18)) }
	var sent [][]string
	out := writer{limit: maxRequestLen}
	for i := range 500 {
		args := make([]string, 1+rng.IntN(4))
		out.Array(len(args))
		for j := range args {
			args[j] = strings.Repeat(fmt.Sprint(i, j), size()/5)
			out.Bulk(args[j])
		}
		sent = append(sent, args)
	}
	var packets []io.Reader
	for rest := string(out.bytes); rest != ""; {
		n := min(size(), len(rest))
		packets, rest = append(packets, strings.NewReader(rest[:n])), rest[n:]
	}
	actual, err := readAll(io.MultiReader(packets...))
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, sent, actual)
}

// Parsing is independent of packet boundaries, and parsed commands survive a round
// trip through the writer.
func FuzzReader(f *testing.F) {
	f.Add("*2\r\n$3\r\nGET\r\n$12\r\nhello\r\nworld\r\n*0\r\nPING\n")
	f.Add("set \"a\\x4\\\"\" 'b\\'' \t\r\n*1\r\n$0\r\n\r\n*1\r\n$01\r\n")
	f.Add("*1\r\n$5000\r\n" + strings.Repeat("x", 5000) + "\r\n*1\r\n+")
	f.Fuzz(func(t *testing.T, input string) {
		input = input[:min(len(input), maxLineLen/8)]
		unsplit, unsplitErr := readAll(strings.NewReader(input))
		bytewise, bytewiseErr := readAll(iotest.OneByteReader(strings.NewReader(input)))
		require.Equal(t, unsplit, bytewise)
		require.Equal(t, unsplitErr, bytewiseErr)

		out := writer{limit: maxRequestLen}
		for _, args := range unsplit {
			out.Array(len(args))
			for _, arg := range args {
				out.Bulk(arg)
			}
		}
		again, err := readAll(strings.NewReader(string(out.bytes)))
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, unsplit, again)
	})
}

func BenchmarkReadCommands(b *testing.B) {
	for _, depth := range []int{1, 16} {
		b.Run(fmt.Sprint("pipeline=", depth), func(b *testing.B) {
			packet := strings.Repeat("*3\r\n$3\r\nSET\r\n$10\r\nkey:000001\r\n$5\r\nvalue\r\n", depth)
			source := new(strings.Reader)
			r := reader{source: source}
			for b.Loop() {
				for source.Reset(packet); source.Len() > 0 || r.pending != ""; {
					if _, err := r.readBatch(false); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
