// Package reply defines the typed replies of commands and scripts.
//
// A command writes its reply to a [Stream]. The caller supplies the [Writer] that
// encodes it: as RESP bytes, as Lua values, or as a [Value] tree through a [Builder].
package reply

import "github.com/tollboard/tollboard/internal/number"

// Error is an error reply in Redis's format, starting with its code, as in "WRONGTYPE
// Operation against a key…".
type Error string

func (e Error) Error() string { return string(e) }

// ErrTooLarge replaces a reply that exceeds the writer's size limit.
const ErrTooLarge = Error("ERR the command ran, but its reply is too large to send: request fewer elements")

// Writer renders replies. Array, Set and Map declare a length, and that many replies
// follow; twice as many for a map.
type Writer interface {
	Status(text string)
	Error(text string)
	Int(n int64)
	Bulk(s string)
	// BulkBytes is Bulk for a byte slice, which it must not retain.
	BulkBytes(b []byte)
	Null()
	// NullArray is the second null of RESP2, which stands for a missing list.
	NullArray()
	Array(n int)

	// The rest exist only in RESP3; a RESP2 Stream never calls them.

	Set(n int)
	Map(n int)
	Double(f float64)
	Bool(b bool)
	BigNumber(digits string)
	Verbatim(format, text string)
}

// BufferedWriter is a Writer that holds each reply until it is complete.
type BufferedWriter interface {
	Writer
	// DiscardReply discards what has been written of the current reply.
	DiscardReply()
}

// Stream is a Writer for one protocol version. Unless RESP3 is set, it converts RESP3
// types to their RESP2 equivalents.
type Stream struct {
	Writer
	RESP3 bool

	scratch [32]byte
}

// OK writes the status that most write commands return.
func (s *Stream) OK() { s.Status("OK") }

// WriteCount writes a length or a count.
func (s *Stream) WriteCount(n int) { s.Int(int64(n)) }

// WriteFlag writes 1 or 0, which is how commands return a boolean in both protocols.
func (s *Stream) WriteFlag(value bool) {
	if value {
		s.Int(1)
	} else {
		s.Int(0)
	}
}

// Set declares n unordered replies.
func (s *Stream) Set(n int) {
	if s.RESP3 {
		s.Writer.Set(n)
	} else {
		s.Array(n)
	}
}

// Map declares n keys, each followed by its value.
func (s *Stream) Map(n int) {
	if s.RESP3 {
		s.Writer.Map(n)
	} else {
		s.Array(2 * n)
	}
}

// BeginPairs starts an array of n pairs, such as members with their scores, which
// RESP3 nests and RESP2 flattens. Call BeginPair before each.
func (s *Stream) BeginPairs(n int) {
	if s.RESP3 {
		s.Array(n)
	} else {
		s.Array(2 * n)
	}
}

// BeginPair starts one of the pairs declared by BeginPairs.
func (s *Stream) BeginPair() {
	if s.RESP3 {
		s.Array(2)
	}
}

// Double writes a floating-point number.
func (s *Stream) Double(f float64) {
	if s.RESP3 {
		s.Writer.Double(f)
	} else {
		s.BulkBytes(number.AppendFloat(s.scratch[:0], f))
	}
}

// Bool writes a boolean.
func (s *Stream) Bool(b bool) {
	if s.RESP3 {
		s.Writer.Bool(b)
	} else {
		s.WriteFlag(b)
	}
}

// BigNumber writes an integer of any length.
func (s *Stream) BigNumber(digits string) {
	if s.RESP3 {
		s.Writer.BigNumber(digits)
	} else {
		s.Bulk(digits)
	}
}

// Verbatim writes human-readable text; format is three letters, like "txt".
func (s *Stream) Verbatim(format, text string) {
	if s.RESP3 {
		s.Writer.Verbatim(format, text)
	} else {
		s.Bulk(text)
	}
}
