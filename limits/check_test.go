package limits

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/internal/validation"
)

func TestValidateTagsMatchExportedBounds(t *testing.T) {
	for _, excess := range []int{0, 1} {
		var limits []Limit
		for i := range MaxLimits + excess {
			limits = append(limits, Limit{Limit: 1, Window: Window(time.Second) * Window(i+1)})
		}
		amount := MaxLimit + int64(excess)
		for _, value := range []any{
			Check{Key: strings.Repeat("k", MaxKeyBytes+excess)}, Check{Key: "k", Cost: amount},
			Limit{Limit: amount}, Limit{Limit: 1, Burst: amount}, Policy{Limits: limits}, Override{Limits: limits},
		} {
			assert.Equal(t, excess == 0, validation.ValidateStruct(value) == nil, "%+v", value)
		}
	}
}

func BenchmarkValidateCheck(b *testing.B) {
	check := Check{Key: "user:12345", Policy: "api"}
	for name, validateCheck := range map[string]func() error{
		"derived":    check.validateFields,
		"reflection": func() error { return validation.ValidateStruct(&check) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := validateCheck(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
