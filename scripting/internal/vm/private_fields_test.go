package vm

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
)

const libraryChanged = "gopher-lua changed a private field that the memory budget reads: update private_fields.go"

// getPrivateField returns the named field of the struct that value is or points to.
func getPrivateField(t *testing.T, value reflect.Value, name string, expectedKind reflect.Kind) reflect.Value {
	t.Helper()
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	require.Equal(t, reflect.Struct, value.Kind(), "%s (owner of %s)", libraryChanged, name)
	field := value.FieldByName(name)
	require.Equal(t, expectedKind, field.Kind(), "%s (%s.%s)", libraryChanged, value.Type(), name)
	return field
}

func TestGopherLuaPrivateFields(t *testing.T) {
	t.Run("table retains array capacity and deleted keys", func(t *testing.T) {
		table := New(nil, Budget{}).CreateTable(100, 1)
		table.RawSetInt(1, lua.LTrue)
		table.RawSetString("deleted", lua.LTrue)
		table.RawSetString("deleted", lua.LNil)

		array := readSliceField(table, arrayOffset)
		assert.Equal(t, []lua.LValue{lua.LTrue}, array, libraryChanged)
		assert.Equal(t, 100, cap(array), libraryChanged)
		assert.Equal(t, []lua.LValue{lua.LString("deleted")}, getHashKeys(table), libraryChanged)
	})

	t.Run("stacks are cleared only above their tops", func(t *testing.T) {
		thread := New(nil, Budget{}).LState
		require.NoError(t, thread.DoString("local a, b, c = {}, {}, {} return 'result'"))
		thread.Push(lua.LTrue)
		thread.Pop(1) // This leaves a nonzero slot above the top.
		state := reflect.ValueOf(thread)
		stacks := map[string]reflect.Value{
			"sp":  getPrivateField(t, state, "stack", reflect.Interface),
			"top": getPrivateField(t, state, "reg", reflect.Pointer),
		}
		countStaleSlots := func(topName string) (count int) {
			array := getPrivateField(t, stacks[topName], "array", reflect.Slice)
			for i := int(getPrivateField(t, stacks[topName], topName, reflect.Int).Int()); i < array.Len(); i++ {
				if !array.Index(i).IsZero() {
					count++
				}
			}
			return count
		}
		for topName := range stacks {
			require.Positive(t, countStaleSlots(topName), "%s (%s)", libraryChanged, topName)
		}

		clearUnusedStack(thread)
		for topName := range stacks {
			assert.Zero(t, countStaleSlots(topName), "%s (%s)", libraryChanged, topName)
		}
		assert.Equal(t, lua.LString("result"), thread.Get(-1), libraryChanged)
	})
}
