package engine

import (
	"slices"

	"github.com/tollboard/tollboard/engine/reply"
)

// commonRun is a segment of the subsequence that is contiguous in both strings.
type commonRun struct{ startA, startB, length int }

func lcs(c *Call) error {
	var texts [2]string
	for i, key := range c.Args[1:3] {
		value, _, err := c.Tx.String(key)
		if err != nil {
			return reply.Error("ERR The specified keys must contain string values")
		}
		texts[i] = string(value)
	}
	var onlyLength, indexes, withLengths bool
	var shortest int64
	for rest := c.Args[3:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case isKeyword(rest[0], "len"):
			onlyLength = true
		case isKeyword(rest[0], "idx"):
			indexes = true
		case isKeyword(rest[0], "withmatchlen"):
			withLengths = true
		case isKeyword(rest[0], "minmatchlen") && len(rest) > 1:
			rest = rest[1:]
			var err error
			if shortest, err = parseInt(rest[0]); err != nil {
				return err
			}
		default:
			return errSyntax
		}
	}
	a, b := texts[0], texts[1]
	tableSize := 4 * (len(a) + 1) * (len(b) + 1)
	if onlyLength && indexes {
		return reply.Error("ERR If you want both the length and indexes, please just use IDX.")
	} else if tableSize > MaxStringLen {
		return reply.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	} else if err := c.Tx.CheckMemoryLimit(tableSize); err != nil {
		return err
	}

	if onlyLength {
		c.WriteCount(computeLCSLength(a, b))
		return nil
	}
	runs := findCommonRuns(a, b)
	var common []byte
	for _, run := range slices.Backward(runs) {
		common = append(common, a[run.startA:][:run.length]...)
	}
	if indexes {
		c.Map(2)
		c.Bulk("matches")
		writeRuns(c, slices.DeleteFunc(runs, func(run commonRun) bool { return int64(run.length) < shortest }), withLengths)
		c.Bulk("len")
		c.WriteCount(len(common))
	} else {
		c.BulkBytes(common)
	}
	return nil
}

// computeNextRow takes the LCS length of some text with each prefix of b, and computes
// it for that text with one more character. row and above may be the same slice.
func computeNextRow(row, above []uint32, character byte, b string) {
	diagonal, left := uint32(0), uint32(0)
	row, above = row[1:len(b)+1], above[1:len(b)+1]
	for j, up := range above {
		if character == b[j] {
			diagonal++
		}
		left = max(left, max(diagonal, up))
		row[j], diagonal = left, up
	}
}

func computeLCSLength(a, b string) int {
	row := make([]uint32, len(b)+1)
	for i := range len(a) {
		computeNextRow(row, row, a[i], b)
	}
	return int(row[len(b)])
}

// findCommonRuns finds a longest common subsequence, and lists it from the back.
func findCommonRuns(a, b string) (runs []commonRun) {
	// longest[i*width+j] is the LCS length for a[:i] and b[:j].
	width := len(b) + 1
	longest := make([]uint32, (len(a)+1)*width)
	for i := range len(a) {
		computeNextRow(longest[(i+1)*width:], longest[i*width:], a[i], b)
	}
	for i, j := len(a), len(b); i > 0 && j > 0; {
		length := 0
		for i > 0 && j > 0 && a[i-1] == b[j-1] {
			i, j, length = i-1, j-1, length+1
		}
		switch {
		case length > 0:
			runs = append(runs, commonRun{i, j, length})
		case longest[(i-1)*width+j] > longest[i*width+j-1]:
			i--
		default:
			j--
		}
	}
	return runs
}

func writeRuns(c *Call, runs []commonRun, withLengths bool) {
	c.Array(len(runs))
	for _, run := range runs {
		if withLengths {
			c.Array(3)
		} else {
			c.Array(2)
		}
		for _, start := range [...]int{run.startA, run.startB} {
			c.Array(2)
			c.WriteCount(start)
			c.WriteCount(start + run.length - 1)
		}
		if withLengths {
			c.WriteCount(run.length)
		}
	}
}
