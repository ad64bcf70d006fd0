package compiled

import (
	"slices"

	"github.com/tollboard/tollboard/engine/reply"
)

// Array is a Lua table whose keys are 1 to its length.
type Array[T any] struct{ Items []T }

// NewArray returns an array that takes ownership of items.
func NewArray[T any](items ...T) *Array[T] { return &Array[T]{items} }

// Get returns the element at an index, counted from 1.
func (a *Array[T]) Get(index float64) T {
	offset := int(index) - 1
	if uint(offset) >= uint(len(a.Items)) {
		panic(errIndex)
	}
	return a.Items[offset]
}

// Set replaces the element at an index, or appends one just after the last.
func (a *Array[T]) Set(index float64, item T) {
	switch offset := int(index) - 1; {
	case offset == len(a.Items):
		a.Items = append(a.Items, item)
	case uint(offset) < uint(len(a.Items)):
		a.Items[offset] = item
	default:
		panic(errIndex)
	}
}

// CloneItems returns a copy of the elements.
func (a *Array[T]) CloneItems() []T { return slices.Clone(a.Items) }

// These are variables so that the methods that raise them can be inlined.
var (
	errIndex = scriptError{reply.Error("ERR array index is out of range")}
	errFalse = scriptError{reply.Error("ERR expected a value, got false")}
)

// Optional is a value or false. The zero Optional is false.
type Optional[T any] struct {
	Value     T
	IsPresent bool
}

// Some returns an Optional that holds value.
func Some[T any](value T) Optional[T] { return Optional[T]{value, true} }

// MustGet returns the value, and raises an error if there is none.
func (o Optional[T]) MustGet() T {
	if !o.IsPresent {
		panic(errFalse)
	}
	return o.Value
}

// NumberReply converts a number as Redis does, by truncating it.
func NumberReply(n float64) reply.Value { return reply.Value{Kind: reply.KindInt, Int: int64(n)} }

// StringReply returns a bulk string.
func StringReply(text string) reply.Value { return reply.Value{Kind: reply.KindBulk, Text: text} }

// BooleanReply converts true to 1 and false to null.
func BooleanReply(condition bool) reply.Value {
	if condition {
		return NumberReply(1)
	}
	return reply.Value{}
}

// OptionalReply returns a bulk string or null.
func OptionalReply(text Optional[string]) reply.Value {
	if text.IsPresent {
		return StringReply(text.Value)
	}
	return reply.Value{}
}

// ListReply returns an array that takes ownership of items.
func ListReply(items ...reply.Value) reply.Value {
	return reply.Value{Kind: reply.KindArray, Items: items}
}

// ArrayReply converts each element of an array.
func ArrayReply[T any](array *Array[T], convertItem func(T) reply.Value) reply.Value {
	items := make([]reply.Value, len(array.Items))
	for i, item := range array.Items {
		items[i] = convertItem(item)
	}
	return ListReply(items...)
}
