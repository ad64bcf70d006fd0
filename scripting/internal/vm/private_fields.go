package vm

import (
	"reflect"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// This file is the only access to gopher-lua's private fields, and serves only to enforce
// the memory budget. TestGopherLuaPrivateFields fails if the library changes them.

// A gopher-lua table retains memory that none of its methods reports: the capacity of its
// array part, and every hash key that it has ever had.
var arrayOffset, keysOffset = findSliceOffset("array"), findSliceOffset("keys")

func findSliceOffset(name string) uintptr {
	field, _ := reflect.TypeFor[lua.LTable]().FieldByName(name)
	if field.Type != reflect.TypeFor[[]lua.LValue]() {
		panic("vm: gopher-lua changed: LTable." + name + " is not a []LValue; update private_fields.go")
	}
	return field.Offset
}

func readSliceField(t *lua.LTable, offset uintptr) []lua.LValue {
	return *(*[]lua.LValue)(unsafe.Add(unsafe.Pointer(t), offset)) //nolint:gosec // findSliceOffset checked the type.
}

// getHashKeys returns the keys outside t's array, deleted ones included.
func getHashKeys(t *lua.LTable) []lua.LValue { return readSliceField(t, keysOffset) }

// estimateTableSize estimates the bytes of t, without those that its keys and values
// refer to.
func estimateTableSize(t *lua.LTable) int {
	array, entries := readSliceField(t, arrayOffset), len(getHashKeys(t))
	return tableSize + max(len(array)*slotSize, cap(array)*valueSize) + entries*entrySize + min(entries, 1)*hashSize
}

// clearUnusedStack clears what lies above the tops of a thread's stacks. gopher-lua leaves
// finished calls there, which keep their functions and values alive.
func clearUnusedStack(thread *lua.LState) {
	state := reflect.ValueOf(thread).Elem()
	clearAboveTop(state.FieldByName("stack").Elem().Elem(), "sp")
	clearAboveTop(state.FieldByName("reg").Elem(), "top")
}

func clearAboveTop(stack reflect.Value, top string) {
	arrayField := stack.FieldByName("array")
	array := reflect.SliceAt(arrayField.Type().Elem(), arrayField.UnsafePointer(), arrayField.Len())
	array.Slice(int(stack.FieldByName(top).Int()), array.Len()).Clear()
}
