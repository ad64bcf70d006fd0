package reply

import (
	"strconv"
	"strings"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds are those of RESP2, which every store can return.
const (
	KindNull Kind = iota
	KindInt
	KindBulk
	KindStatus
	KindError
	KindArray
)

// Value is one complete reply. The zero Value is null.
type Value struct {
	Kind  Kind
	Int   int64   // for KindInt
	Text  string  // for KindBulk, KindStatus and KindError
	Items []Value // for KindArray
}

// Err returns the reply as an [Error] if it is one, and otherwise nil.
func (v Value) Err() error {
	if v.Kind == KindError {
		return Error(v.Text)
	}
	return nil
}

// String shows the reply on one line: nil, 7, "bulk", +OK, -ERR text, [a b].
func (v Value) String() string {
	switch v.Kind {
	case KindInt:
		return strconv.FormatInt(v.Int, 10)
	case KindBulk:
		return strconv.Quote(v.Text)
	case KindStatus:
		return "+" + v.Text
	case KindError:
		return "-" + v.Text
	case KindArray:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.String()
		}
		return "[" + strings.Join(items, " ") + "]"
	default:
		return "nil"
	}
}
