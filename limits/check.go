package limits

import (
	"cmp"
	"reflect"

	"github.com/tollboard/tollboard/internal/validation"
)

// Check applies limits to a key. Set one of Policy, Limit and Prepared.
type Check struct {
	// Key identifies the subject of the limit: UTF-8 text of up to [MaxKeyBytes].
	Key      string `validate:"required,max_bytes=512,utf8"`
	Policy   string
	Limit    Limit           `validate:"-"`
	Prepared *PreparedPolicy `validate:"-"`
	// Cost is the amount of the quota that the request consumes. Zero counts as one.
	Cost int64 `validate:"min=0,max=1000000000000000"`
	// Peek tests whether a cost of one would be allowed, and charges nothing.
	Peek bool
}

var keyRule, costRule = validation.DeriveRule[Check]("Key"), validation.DeriveRule[Check]("Cost")

// validateFields checks Key and Cost. It uses reflection only to build an error.
func (c *Check) validateFields() error {
	if keyRule.AcceptsString(c.Key) && costRule.AcceptsInt(c.Cost) {
		return nil
	}
	return validation.ValidateStruct(*c)
}

// getCost returns the amount that the check charges.
func (c *Check) getCost() int64 {
	if c.Peek {
		return 0
	}
	return cmp.Or(c.Cost, 1)
}

// validateKey applies the constraints of [Check.Key] to the value of another field.
func validateKey(field, value string) error {
	if keyRule.AcceptsString(value) {
		return nil
	}
	keyField, _ := reflect.TypeFor[Check]().FieldByName("Key")
	return validation.ValidateValue(field, value, keyField.Tag.Get("validate"))
}
