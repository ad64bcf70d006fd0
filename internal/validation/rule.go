package validation

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"unicode/utf8"
)

// Rule is the validate tag of one field, evaluated without reflection. A hot path
// tests its rules, and calls [ValidateStruct] only to build the error.
type Rule struct {
	// min and max bound a number, or a length in bytes or elements.
	min, max              int64
	allowsZero, needsUTF8 bool
}

// DeriveRule returns the rule of a field of the struct T. It panics if there is no
// such field, or if its tag has a constraint that a Rule cannot evaluate.
func DeriveRule[T any](fieldName string) Rule {
	field, found := reflect.TypeFor[T]().FieldByName(fieldName)
	if !found {
		panic(fmt.Sprintf("validation: %v has no field %s", reflect.TypeFor[T](), fieldName))
	}
	rule, isString := Rule{min: math.MinInt64, max: math.MaxInt64}, field.Type.Kind() == reflect.String
	for constraint := range strings.SplitSeq(field.Tag.Get("validate"), ",") {
		switch tag, param, _ := strings.Cut(constraint, "="); {
		case tag == "omitempty":
			rule.allowsZero = true
		case tag == "required" && isString:
			rule.min = 1
		case tag == "utf8":
			rule.needsUTF8 = true
		case tag == "min" && !isString:
			rule.min = mustParseInt(param)
		case tag == "max" && !isString, tag == "max_bytes":
			rule.max = mustParseInt(param)
		default:
			panic(fmt.Sprintf("validation: cannot derive a rule from %q on %v.%s", constraint, reflect.TypeFor[T](), fieldName))
		}
	}
	return rule
}

// AcceptsInt reports whether a number, or the length of a slice, is valid.
func (r *Rule) AcceptsInt(n int64) bool { return r.min <= n && n <= r.max || n == 0 && r.allowsZero }

// AcceptsString reports whether a string is valid.
func (r *Rule) AcceptsString(text string) bool {
	return r.AcceptsInt(int64(len(text))) && (!r.needsUTF8 || utf8.ValidString(text))
}
