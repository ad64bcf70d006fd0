//go:build !gc || purego

package vm

import lua "github.com/yuin/gopher-lua"

// boxValue returns *p as a Lua value by an ordinary interface conversion, which allocates.
func boxValue[T interface {
	lua.LNumber | lua.LString
	lua.LValue
}](_ lua.LValue, p *T) lua.LValue {
	return *p
}
