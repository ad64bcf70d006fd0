package respapi

import (
	"strconv"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/number"
)

// writer renders replies as RESP, into memory.
type writer struct {
	bytes []byte
	start int // where the current reply begins
	resp3 func() bool
	limit int
	// memory is the capacity of bytes.
	memory budget.Account
	// failure, once set, replaces the current reply.
	failure error
}

const (
	// maxFramingSize is the longest type byte, number and line ends of one value.
	maxFramingSize = 48
	// smallReplySize is the size up to which a reply is never rejected.
	smallReplySize = 2 << 10
)

// reserveValue makes capacity for a value of size bytes, and reports whether the reply
// may continue. That size does not count toward limit, so that any one value can be
// read.
func (w *writer) reserveValue(size int) bool {
	if w.failure != nil {
		return false
	}
	if len(w.bytes) > w.limit {
		w.failure = reply.ErrTooLarge
	} else if size += maxFramingSize; size > cap(w.bytes)-len(w.bytes) {
		if err := w.growBuffer(size); err != nil {
			w.failure = reply.Error("OOM the command ran, but its reply was discarded: " + err.Error())
		}
	}
	return w.failure == nil
}

func (w *writer) growBuffer(size int) error {
	required := len(w.bytes) + size
	capacity := max(required+smallReplySize, min(2*cap(w.bytes), cap(w.bytes)*5/4+flushThreshold))
	if required <= outputAllowance {
		capacity = outputAllowance
	}
	// Both arrays are allocated during the copy.
	if err := w.memory.Resize(cap(w.bytes) + capacity); err != nil {
		return err
	}
	w.bytes = append(make([]byte, 0, capacity), w.bytes...)
	w.memory.Shrink(capacity)
	return nil
}

// reserveSmallReply reports whether another small reply fits before a flush.
func (w *writer) reserveSmallReply() bool {
	return cap(w.bytes)-len(w.bytes) >= smallReplySize || w.growBuffer(smallReplySize) == nil
}

// releaseBuffer frees a buffer that has grown. It must be empty.
func (w *writer) releaseBuffer() {
	if cap(w.bytes) > outputAllowance {
		w.bytes = nil
		w.memory.Release()
	}
}

// finishReply ends the current reply, or replaces it with its failure.
func (w *writer) finishReply() {
	if failure := w.failure; failure != nil {
		w.DiscardReply()
		w.Error(failure.Error())
	}
	w.start = len(w.bytes)
}

func (w *writer) DiscardReply() { w.bytes, w.failure = w.bytes[:w.start], nil }

func (w *writer) writeHeader(kind byte, n int64) {
	if !w.reserveValue(0) {
		return
	}
	if 0 <= n && n < 10 {
		w.bytes = append(w.bytes, kind, '0'+byte(n), '\r', '\n')
	} else {
		w.bytes = append(strconv.AppendInt(append(w.bytes, kind), n, 10), '\r', '\n')
	}
}

// writeLine writes text that ends at a line break, and so must hold none.
func (w *writer) writeLine(kind byte, text string) {
	if !w.reserveValue(len(text)) {
		return
	}
	w.bytes = append(w.bytes, kind)
	for i := range len(text) {
		c := text[i]
		if c == '\r' || c == '\n' {
			c = ' '
		}
		w.bytes = append(w.bytes, c)
	}
	w.bytes = append(w.bytes, '\r', '\n')
}

func writeSized[T string | []byte](w *writer, kind byte, text T) {
	if !w.reserveValue(len(text)) {
		return
	}
	w.writeHeader(kind, int64(len(text)))
	w.bytes = append(append(w.bytes, text...), '\r', '\n')
}

func (w *writer) writeNull(kindInRESP2 byte) {
	if w.resp3() {
		w.writeLine('_', "")
	} else {
		w.writeLine(kindInRESP2, "-1")
	}
}

func (w *writer) Status(text string)           { w.writeLine('+', text) }
func (w *writer) Error(text string)            { w.writeLine('-', text) }
func (w *writer) BigNumber(digits string)      { w.writeLine('(', digits) }
func (w *writer) Int(n int64)                  { w.writeHeader(':', n) }
func (w *writer) Array(n int)                  { w.writeHeader('*', int64(n)) }
func (w *writer) Set(n int)                    { w.writeHeader('~', int64(n)) }
func (w *writer) Map(n int)                    { w.writeHeader('%', int64(n)) }
func (w *writer) Bulk(s string)                { writeSized(w, '$', s) }
func (w *writer) BulkBytes(b []byte)           { writeSized(w, '$', b) }
func (w *writer) Verbatim(format, text string) { writeSized(w, '=', format+":"+text) }
func (w *writer) Null()                        { w.writeNull('$') }
func (w *writer) NullArray()                   { w.writeNull('*') }

func (w *writer) Double(f float64) {
	if w.reserveValue(0) {
		w.bytes = append(number.AppendFloat(append(w.bytes, ','), f), '\r', '\n')
	}
}

func (w *writer) Bool(b bool) { w.writeLine('#', strconv.FormatBool(b)[:1]) }
