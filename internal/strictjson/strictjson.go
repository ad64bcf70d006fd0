// Package strictjson decodes user-supplied JSON. It rejects unknown and duplicate
// fields and invalid UTF-8, and its errors use JSON terms instead of Go types.
package strictjson

import (
	"encoding"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
)

var strict = json.RejectUnknownMembers(true)

// Error is a decoding error. It matches [apierror.ErrInvalidRequest].
type Error struct {
	// Field is the path of the value at fault, such as "checks[0].key". It is
	// empty if that is the top-level value.
	Field string
	text  string
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return apierror.ErrInvalidRequest }

// Unmarshal decodes data into v, or returns an [*Error]. Strings in v are copies.
func Unmarshal(data []byte, v any) error {
	if err := json.Unmarshal(data, v, strict); err != nil {
		return convertError(err)
	}
	return nil
}

func convertError(err error) *Error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return newFieldError(syntax.JSONPointer, "is a duplicate field")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return &Error{text: "not JSON: unexpected end of input"}
		}
		return &Error{text: fmt.Sprintf("not JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset)}
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return &Error{text: err.Error()}
	}
	pointer := semantic.JSONPointer
	switch {
	case errors.Is(err, json.ErrUnknownName):
		field := formatFieldPath(pointer)
		return &Error{field, fmt.Sprintf("unknown field %q: the fields are %s", field, listFieldNames(semantic.GoType))}
	case errors.Is(err, apierror.Invalid):
		// A type with its own unmarshaler supplies the message, which may already name the
		// field.
		return newFieldError(pointer, strings.TrimPrefix(semantic.Err.Error(), pointer.LastToken()+": "))
	case errors.Is(err, strconv.ErrRange):
		return newFieldError(pointer, describeRange(semantic.GoType)+formatReceivedValue(semantic))
	case semantic.Err == nil || errors.Is(err, strconv.ErrSyntax) || isText(semantic.GoType) && semantic.JSONKind != '"':
		return newFieldError(pointer, "must be "+describeType(semantic.GoType)+formatReceivedValue(semantic))
	}
	return newFieldError(pointer, semantic.Err.Error())
}

func newFieldError(pointer jsontext.Pointer, cause string) *Error {
	if pointer == "" {
		return &Error{text: "top-level value: " + cause}
	}
	field := formatFieldPath(pointer)
	return &Error{field, field + ": " + cause}
}

// formatFieldPath turns "/checks/0/key" into "checks[0].key".
func formatFieldPath(pointer jsontext.Pointer) (path string) {
	for token := range pointer.Tokens() {
		if path = JoinPath(path, token); len(path) > 500 {
			break
		}
	}
	return path
}

// JoinPath extends a field's path by a name or an index.
func JoinPath(path, token string) string {
	if _, err := strconv.Atoi(token); err == nil {
		return path + "[" + token + "]"
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%.200s", path, token), ".")
}

// GetFieldName returns the name that a struct's field has in JSON.
func GetFieldName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func listFieldNames(t reflect.Type) string {
	names := appendNames(nil, t)
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// appendNames recurses explicitly, since reflect.VisibleFields would miss a field
// that has the name of the embedded struct that holds it.
func appendNames(names []string, t reflect.Type) []string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return names
	}
	for field := range t.Fields() {
		if name := GetFieldName(field); name == "" && field.Anonymous {
			names = appendNames(names, field.Type)
		} else if name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// formatReceivedValue returns ", got " and the rejected number, or else the rejected
// value's JSON type. It omits the text of a string, which may be a misplaced secret.
func formatReceivedValue(err *json.SemanticError) string {
	switch err.JSONKind {
	case '0':
		if len(err.JSONValue) > 0 {
			return fmt.Sprintf(", got %.40s", err.JSONValue)
		}
		return ", got a number"
	case '"':
		return ", got a string"
	case 't', 'f':
		return ", got " + err.JSONKind.String()
	case '[':
		return ", got an array"
	case '{':
		return ", got an object"
	}
	return ""
}

// describeRange returns the constraint that a number violates if it overflows t.
func describeRange(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		maximum := int64(math.MaxInt64) >> (64 - t.Bits())
		return fmt.Sprintf("must be between %d and %d", -maximum-1, maximum)
	case zero.CanUint():
		return fmt.Sprintf("must be between 0 and %d", uint64(math.MaxUint64)>>(64-t.Bits()))
	}
	return "must be within the range of a floating-point number"
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case t.Kind() == reflect.String, isText(t):
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt(), zero.CanUint():
		return "an integer"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return "an array"
	}
	return "an object"
}

// isText reports whether a type decodes itself from a string, and only that.
func isText(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && !t.Implements(reflect.TypeFor[json.Unmarshaler]())
}
