//go:build gc && !purego

package vm

import (
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// boxValue returns *p as a Lua value without the heap allocation of an interface
// conversion. The result aliases *p, which must not change while it is in use. prototype
// must have the dynamic type T.
//
// It depends on the gc compiler's interface layout: a type word, then a data pointer.
func boxValue[T lua.LNumber | lua.LString](prototype lua.LValue, p *T) lua.LValue {
	(*[2]unsafe.Pointer)(unsafe.Pointer(&prototype))[1] = unsafe.Pointer(p) //nolint:gosec // See above.
	return prototype
}
