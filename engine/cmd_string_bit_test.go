package engine_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine"
)

func TestOneBitIsFoundAnywhereInALongString(t *testing.T) {
	const length = 80_003
	p := newTestSession(t, engine.New(time.Now), engine.Client{})
	for _, bit := range []int{0, 7, 8, 63, 64, 255, 256, 519, 520, 32_775, 32_776, 40_001, length - 1} {
		at := strconv.Itoa(bit)
		p.runCommands(fmt.Sprintf("DEL one; SETBIT one %d 0; SETBIT one %d 1; BITOP NOT rest one", length-1, bit))
		assert.Equal(t, at, p.runCommands("BITPOS one 1"))
		assert.Equal(t, at, p.runCommands("BITPOS rest 0"))
		assert.Equal(t, "-1", p.runCommands(fmt.Sprintf("BITPOS one 1 %d -1 BIT", bit+1)))
		assert.Equal(t, at, p.runCommands("BITCOUNT rest 0 "+at+" BIT"))
		assert.Equal(t, "1", p.runCommands("BITCOUNT one "+at+" -1 BIT"))
		for operator, ones := range map[string]string{"AND": "0", "OR": "80008", "XOR": "80008"} {
			assert.Equal(t, ones, p.runCommands("BITOP "+operator+" both one rest; BITCOUNT both"), operator)
		}
	}
}
