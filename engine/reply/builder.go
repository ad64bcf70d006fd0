package reply

import "github.com/tollboard/tollboard/internal/number"

// Builder is a [Writer] that collects one reply as a [Value], in the shapes
// of RESP2. The zero Builder is ready to use.
type Builder struct {
	// Limit, unless it is 0, bounds the bytes of all the replies together. The one that
	// exceeds it becomes [ErrTooLarge].
	Limit int
	// Reserve, unless it is nil, is called with that byte count before it grows. A result
	// of false has the effect of exceeding Limit, which must not be 0.
	Reserve func(size int) bool

	root Value
	// unfilled holds the slots still to be written in each open array.
	unfilled [][]Value
	// size counts all the replies, and takenSize those before the current one.
	size, takenSize int
}

// itemSize is what each item of an array counts for, beside its text.
const itemSize = 32

// IsFull reports whether the replies have exceeded Limit.
func (b *Builder) IsFull() bool { return b.Limit != 0 && b.size > b.Limit }

// Take returns the reply and resets the builder for the next.
func (b *Builder) Take() Value {
	v := b.root
	if b.IsFull() {
		v = Value{Kind: KindError, Text: string(ErrTooLarge)}
	}
	b.takenSize = b.size
	b.DiscardReply()
	return v
}

// DiscardReply implements [BufferedWriter].
func (b *Builder) DiscardReply() { b.root, b.unfilled, b.size = Value{}, b.unfilled[:0], b.takenSize }

// reserveBytes counts n more bytes, and reports whether the reply is still being kept.
func (b *Builder) reserveBytes(n int) bool {
	if b.size += n; b.Reserve != nil && !b.IsFull() && !b.Reserve(b.size) {
		b.size = b.Limit + 1
	}
	return !b.IsFull()
}

// reserveText is reserveBytes for text. A control character counts as the six bytes of
// its JSON escape.
func reserveText[T string | []byte](b *Builder, text T) bool {
	if b.Limit == 0 {
		return true
	} else if !b.reserveBytes(len(text)) {
		return false
	}
	controlCount := 0
	for i := range len(text) {
		if text[i] < ' ' {
			controlCount++
		}
	}
	return b.reserveBytes(5 * controlCount)
}

func (b *Builder) writeText(kind Kind, text string) {
	if reserveText(b, text) {
		*b.takeNextSlot() = Value{Kind: kind, Text: text}
	}
}

func (b *Builder) takeNextSlot() *Value {
	last := len(b.unfilled) - 1
	if last < 0 {
		return &b.root
	}
	slots := b.unfilled[last]
	if len(slots) == 1 {
		b.unfilled[last] = nil
		b.unfilled = b.unfilled[:last]
	} else {
		b.unfilled[last] = slots[1:]
	}
	return &slots[0]
}

// Array implements [Writer].
func (b *Builder) Array(n int) {
	if !b.reserveBytes(n * itemSize) {
		return
	}
	items := make([]Value, n)
	*b.takeNextSlot() = Value{Kind: KindArray, Items: items}
	if n > 0 {
		b.unfilled = append(b.unfilled, items)
	}
}

// Status implements [Writer].
func (b *Builder) Status(text string) { b.writeText(KindStatus, text) }

// Error implements [Writer].
func (b *Builder) Error(text string) { b.writeText(KindError, text) }

// Int implements [Writer].
func (b *Builder) Int(n int64) { *b.takeNextSlot() = Value{Kind: KindInt, Int: n} }

// Bulk implements [Writer].
func (b *Builder) Bulk(s string) { b.writeText(KindBulk, s) }

// BulkBytes implements [Writer].
func (b *Builder) BulkBytes(s []byte) {
	if reserveText(b, s) {
		*b.takeNextSlot() = Value{Kind: KindBulk, Text: string(s)}
	}
}

// Null implements [Writer].
func (b *Builder) Null() { *b.takeNextSlot() = Value{} }

// NullArray implements [Writer].
func (b *Builder) NullArray() { b.Null() }

// Set implements [Writer].
func (b *Builder) Set(n int) { b.Array(n) }

// Map implements [Writer].
func (b *Builder) Map(n int) { b.Array(2 * n) }

// Double implements [Writer].
func (b *Builder) Double(f float64) { b.BulkBytes(number.AppendFloat(nil, f)) }

// Bool implements [Writer].
func (b *Builder) Bool(value bool) { (&Stream{Writer: b}).WriteFlag(value) }

// BigNumber implements [Writer].
func (b *Builder) BigNumber(digits string) { b.Bulk(digits) }

// Verbatim implements [Writer].
func (b *Builder) Verbatim(_, text string) { b.Bulk(text) }
