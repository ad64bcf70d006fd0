// Package compile turns Lua source into code for a [vm.Machine].
//
// gopher-lua parses the source and generates the code. In between, the syntax tree is
// rewritten to avoid each construct that gopher-lua miscompiles, and to add memory
// accounting. Afterwards the code is linked: since globals are immutable, names such as
// math.floor become constants.
package compile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// gopher-lua takes about 20 KB to compile a function, and quadratic time over
// constants and over chains of arithmetic. Work counts the steps of both.
const (
	maxFunctions = 2000
	maxWork      = 150_000_000
)

// Options configures [Compile].
type Options struct {
	// Name precedes the line number in errors.
	Name string
	// Params are the names of the script's parameters. Like globals, they cannot be assigned to.
	Params []string
	// Globals is the read-only table of globals.
	Globals *lua.LTable
	// MaxDepth is how deeply statements and expressions may nest.
	MaxDepth int
	// Trusted omits the checks on table stores and the memory accounting.
	Trusted bool
	// Specialize may return a faster replacement for the global function fn, for a call whose
	// first argument is the constant first. The replacement is called without that argument.
	// unused is true if the results are discarded.
	Specialize func(fn lua.LValue, first string, unused bool) *lua.LFunction
}

// syntaxError is an error in the source. The rewriter panics with it.
type syntaxError struct {
	line    int
	message string
}

// Compile returns the script as a function that any number of machines may run
// at once. Errors have the form "name:line: message".
func Compile(source string, opts Options) (*lua.LFunction, error) {
	fn, syntaxErr := compileSource(source, opts)
	if syntaxErr != nil {
		return nil, fmt.Errorf("%s:%d: %s", opts.Name, syntaxErr.line, syntaxErr.message)
	}
	return fn, nil
}

func compileSource(source string, opts Options) (fn *lua.LFunction, syntaxErr *syntaxError) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *syntaxError:
			syntaxErr = thrown
		default:
			syntaxErr = &syntaxError{1, fmt.Sprint("cannot be compiled: ", thrown)}
		}
	}()
	chunk, err := parse.Parse(strings.NewReader(normalizeSource(source)), opts.Name)
	if err != nil {
		return nil, convertError(err, source)
	}
	r := &rewriter{Options: opts, links: map[string]lua.LValue{}, linkNames: map[lua.LValue]string{}}
	// A chunk takes varargs, which makes it slow to call; a function need not.
	wrapper := &ast.ReturnStmt{Exprs: []ast.Expr{r.rewriteChunk(chunk)}}
	proto, err := lua.Compile([]ast.Stmt{wrapper}, opts.Name)
	if err != nil {
		return nil, convertError(err, source)
	}
	main := proto.FunctionPrototypes[0]
	r.linkPrototype(main)
	return &lua.LFunction{Env: opts.Globals, Proto: main}, nil
}

func convertError(err error, source string) *syntaxError {
	if e, ok := errors.AsType[*parse.Error](err); ok {
		if e.Pos.Line == parse.EOF {
			return &syntaxError{strings.Count(source, "\n") + 1, e.Message + " near '<eof>'"}
		}
		return &syntaxError{e.Pos.Line, fmt.Sprintf("%s near '%.40s'", e.Message, e.Token)}
	}
	if e, ok := errors.AsType[*lua.CompileError](err); ok {
		return &syntaxError{max(e.Line, 1), e.Message}
	}
	return &syntaxError{1, err.Error()}
}

// The fields of an instruction: opcode, A, then C and B or else Bx.
const (
	opcodeShift = 26
	maskA       = 0xff << 18
	maskBx      = 1<<18 - 1
	shiftC      = 9
	maskB       = 1<<shiftC - 1
)

// linkPrototype replaces each read of a linked name, and each trusted closure without
// upvalues, with the load of a constant. It also releases the spare capacity that the
// compiler left.
func (r *rewriter) linkPrototype(proto *lua.FunctionProto) {
	if len(proto.DbgUpvalues) > math.MaxUint8 {
		panic(&syntaxError{proto.LineDefined, "function has too many upvalues"})
	}
	slots := map[lua.LValue]uint32{}
	load := func(inst uint32, value lua.LValue) uint32 {
		if _, ok := slots[value]; !ok {
			slots[value] = uint32(len(proto.Constants))
			proto.Constants = append(proto.Constants, value)
		}
		return uint32(lua.OP_LOADK)<<opcodeShift | inst&maskA | slots[value]
	}
	for pc, inst := range proto.Code {
		switch int(inst >> opcodeShift) {
		case lua.OP_GETGLOBAL:
			if value, ok := r.links[proto.Constants[inst&maskBx].String()]; ok {
				proto.Code[pc] = load(inst, value)
			}
		case lua.OP_CLOSURE:
			// Only a script that compares functions could tell that this one is shared.
			if inner := proto.FunctionPrototypes[inst&maskBx]; r.Trusted && inner.NumUpvalues == 0 {
				proto.Code[pc] = load(inst, &lua.LFunction{Env: r.Globals, Proto: inner})
			}
		case lua.OP_NEWTABLE:
			proto.Code[pc] = r.sizeTable(inst)
		}
	}
	proto.IsVarArg &^= lua.VarArgNeedsArg // The rewriter makes arg where it is used.
	proto.Code = slices.Clone(proto.Code)
	proto.DbgSourcePositions = slices.Clone(proto.DbgSourcePositions)
	proto.DbgCalls, proto.DbgLocals = nil, nil
	for _, inner := range proto.FunctionPrototypes {
		r.linkPrototype(inner)
	}
}

// sizeTable sets small initial capacities for a new table. A part with zero capacity gets 32
// slots at its first store, which is more than the budget charges.
func (r *rewriter) sizeTable(inst uint32) uint32 {
	items, fields := inst&maskB, inst>>shiftC&maskB
	if items == 0 && (fields == 0 || !r.Trusted) {
		items = 4
	}
	if !r.Trusted {
		fields = min(max(fields, 1), 8) // Capacity left unused by nil fields would not be charged.
	}
	return inst&^maskBx | fields<<shiftC | items
}
