// Package list is the list type: one listpack while it is small, then a
// quicklist of many.
//
// The single listpack is held as a quicklist's only node, so both encodings
// share their code, and converting between them copies nothing.
package list

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/tollboard/tollboard/engine/internal/quicklist"
)

// Limits holds the threshold above which a list converts from a listpack to a quicklist.
type Limits struct {
	Fill int // list-max-listpack-size: see [quicklist.Fill]
}

// List is a sequence of values. Indexes start at 0 and must be in range. It copies its
// inputs. Returned slices alias internal storage and are valid until the next write. The
// zero List is empty and ready to use.
type List struct {
	values      quicklist.List
	isQuicklist bool
}

// Len returns the number of values.
func (l *List) Len() int { return l.values.Len() }

// Encoding returns the name that OBJECT ENCODING shows.
func (l *List) Encoding() string {
	if l.isQuicklist {
		return "quicklist"
	}
	return "listpack"
}

// Size returns the memory usage of the list in bytes.
func (l *List) Size() int { return int(unsafe.Sizeof(*l)) + l.values.Size() }

// Warm loads the head of the list into the CPU cache.
func (l *List) Warm() { l.values.Warm() }

// At returns the value with this index.
func (l *List) At(index int) []byte { return l.values.At(index) }

// Ascend yields the values from index to the last, if there are any.
func (l *List) Ascend(index int) iter.Seq[[]byte] { return l.values.Ascend(index) }

// Descend yields the values from index to the first, if there are any.
func (l *List) Descend(index int) iter.Seq[[]byte] { return l.values.Descend(index) }

// Insert adds a value that will have this index, from 0 to Len().
func (l *List) Insert(index int, value string, limits Limits) {
	fill := quicklist.Fill(limits.Fill)
	l.isQuicklist = l.isQuicklist || !fill.Fits(l.Len()+1, l.values.EncodedSize()+len(value))
	l.values.Insert(index, value, fill)
}

// Replace changes the value with this index.
func (l *List) Replace(index int, value string, limits Limits) {
	if fill := quicklist.Fill(limits.Fill); !l.values.Overwrite(index, value, fill) {
		l.values.RemoveRange(index, 1, fill)
		l.Insert(index, value, limits)
	}
	l.convertIfSmall(limits)
}

// RemoveRange removes count values, starting at index.
func (l *List) RemoveRange(index, count int, limits Limits) {
	l.values.RemoveRange(index, count, quicklist.Fill(limits.Fill))
	l.convertIfSmall(limits)
}

// convertIfSmall converts to a listpack once the list is at most half of the limit, so that
// a list near the limit does not change encoding with every command.
func (l *List) convertIfSmall(limits Limits) {
	if l.isQuicklist && l.values.NodeCount() <= 1 {
		l.isQuicklist = !quicklist.Fill(limits.Fill).FitsInHalf(l.Len(), l.values.EncodedSize())
	}
}

// Clone returns a copy, which shares each node with l until either writes to
// it. Cloning itself counts as a write to l.
func (l *List) Clone() *List { return &List{l.values.Clone(), l.isQuicklist} }

// Check verifies the list's invariants.
func (l *List) Check() error {
	if !l.isQuicklist && l.values.NodeCount() > 1 {
		return fmt.Errorf("list: listpack encoding must have at most 1 node, got %d", l.values.NodeCount())
	}
	return l.values.Check()
}
