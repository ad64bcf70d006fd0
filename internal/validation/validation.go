// Package validation checks the validate tags of request and definition types,
// so that HTTP, the config file and Go callers share one declaration.
//
// Besides go-playground/validator's own tags there are two for strings: utf8, and
// max_bytes=N, because max counts characters.
package validation

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-playground/validator/v10"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/strictjson"
)

// embeddedName stands for an embedded struct in a field path, until it is removed.
const embeddedName = "\x00"

var (
	validate = newValidator()
	// requirements holds the message of each tag passed to RegisterStringTag.
	requirements = map[string]string{}
)

func newValidator() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	v.RegisterTagNameFunc(func(field reflect.StructField) string {
		if name := strictjson.GetFieldName(field); name != "" || !field.Anonymous {
			return cmp.Or(name, strings.ToLower(field.Name))
		}
		return embeddedName
	})
	mustRegister(v, "utf8", func(field validator.FieldLevel) bool { return utf8.ValidString(field.Field().String()) })
	mustRegister(v, "max_bytes", func(field validator.FieldLevel) bool {
		return int64(field.Field().Len()) <= mustParseInt(field.Param())
	})
	return v
}

func mustRegister(v *validator.Validate, tag string, check validator.Func) {
	if err := v.RegisterValidation(tag, check); err != nil {
		panic(err)
	}
}

func mustParseInt(param string) int64 {
	n, err := strconv.ParseInt(param, 10, 64)
	if err != nil {
		panic(fmt.Sprintf("validation: tag parameter %q is not an integer", param))
	}
	return n
}

// RegisterStringTag adds a tag for string fields. requirement completes "must be",
// as in "an IANA time zone". Call it only during package initialization.
func RegisterStringTag(tag, requirement string, isValid func(string) bool) {
	requirements[tag] = requirement
	mustRegister(validate, tag, func(field validator.FieldLevel) bool { return isValid(field.Field().String()) })
}

// ValidateStruct checks the tags of a struct or a pointer to one. It returns an
// [apierror.ErrInvalidRequest] for the first violation, whose message starts with
// the field's JSON path and a colon, as in "limits[0].limit: must be…".
func ValidateStruct(value any) error {
	err := validate.Struct(value)
	violations, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return err
	}
	path := violations[0].Namespace()
	if typeName := reflect.Indirect(reflect.ValueOf(value)).Type().Name(); typeName != "" {
		path = strings.TrimPrefix(path, typeName+".")
	}
	return formatViolation(strings.ReplaceAll(path, embeddedName+".", ""), violations[0])
}

// ValidateValue is [ValidateStruct] for a value outside a struct, such as a path
// parameter. Errors call it name.
func ValidateValue(name string, value any, tags string) error {
	err := validate.Var(value, tags)
	if violations, ok := errors.AsType[validator.ValidationErrors](err); ok {
		return formatViolation(name+violations[0].Namespace(), violations[0])
	}
	return err
}

var comparisons = map[string]string{"min": "at least", "gte": "at least", "max": "at most", "lte": "at most", "gt": "greater than", "lt": "less than"}

func formatViolation(path string, violation validator.FieldError) error {
	tag, param, value := violation.ActualTag(), violation.Param(), reflect.ValueOf(violation.Value())
	var message string
	switch comparison := comparisons[tag]; {
	case tag == "required":
		message = "is required"
	case tag == "utf8":
		message = "must be valid UTF-8"
	case tag == "unique":
		message = "must not contain duplicates"
	case tag == "max_bytes":
		message = fmt.Sprintf("length must be at most %s bytes, got %d", param, value.Len())
	case comparison != "" && value.Kind() == reflect.String:
		message = fmt.Sprintf("length must be %s %s characters, got %d", comparison, param, utf8.RuneCountInString(value.String()))
	case comparison != "" && (value.Kind() == reflect.Slice || value.Kind() == reflect.Map):
		message = fmt.Sprintf("length must be %s %s, got %d", comparison, param, value.Len())
	case comparison != "":
		message = fmt.Sprintf("must be %s %s, got %v", comparison, param, violation.Value())
	case tag == "oneof" || tag == "oneofci":
		message = fmt.Sprintf("must be one of %s, got %.80q", strings.ReplaceAll(param, " ", ", "), fmt.Sprint(violation.Value()))
	default:
		message = fmt.Sprintf("must be %s, got %.80q", cmp.Or(requirements[tag], strings.TrimSpace(tag+" "+param)), fmt.Sprint(violation.Value()))
	}
	return apierror.ErrInvalidRequest.Errorf("%s: %s", path, message)
}
