// Package stringarena copies many short byte slices to strings with few allocations.
package stringarena

import "strings"

// Arena allocates strings from shared chunks. The zero Arena is ready to use.
type Arena struct{ chunk strings.Builder }

// Copy returns a copy of b as a string, which keeps its entire chunk reachable.
func (a *Arena) Copy(b []byte) string {
	if size := a.chunk.Cap(); len(b) > size-a.chunk.Len() {
		a.chunk.Reset()
		a.chunk.Grow(max(len(b), 256, min(2*size, 16<<10)))
	}
	a.chunk.Write(b)
	return a.chunk.String()[a.chunk.Len()-len(b):]
}
