package compile

import (
	"fmt"
	"slices"
	"strconv"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// rewriter traverses a syntax tree once. The names that it generates contain a space or a
// parenthesis, so they cannot collide with a script's.
type rewriter struct {
	Options

	links     map[string]lua.LValue
	linkNames map[lua.LValue]string

	locals    []string // in scope, innermost last
	fn        *functionState
	depth     int
	functions int
	work      int
}

// functionState is the state of the function being rewritten.
type functionState struct {
	outer     *functionState
	argLocal  int // the index of the implicit arg in locals, or -1
	usesArg   bool
	usesDots  bool
	breaks    int // not yet matched to their loop
	constants map[string]int
}

const maxLocalsInScope = 2000

func raiseSyntaxError(at ast.PositionHolder, format string, args ...any) {
	panic(&syntaxError{at.Line(), fmt.Sprintf(format, args...)})
}

// enterNesting increments depth and enforces MaxDepth; the caller decrements depth.
func (r *rewriter) enterNesting(at ast.PositionHolder) {
	if r.depth++; r.depth > r.MaxDepth {
		raiseSyntaxError(at, "script exceeded --script-max-depth (%d)", r.MaxDepth)
	}
}

func (r *rewriter) declareLocals(at ast.PositionHolder, names ...string) {
	if r.locals = append(r.locals, names...); len(r.locals) > maxLocalsInScope {
		raiseSyntaxError(at, "too many local variables")
	}
}

// isLocal reports whether the script declared name, and notes a use of arg.
func (r *rewriter) isLocal(name string) bool {
	for i, local := range slices.Backward(r.locals) {
		if local != name {
			continue
		}
		for fn := r.fn; fn != nil && name == "arg"; fn = fn.outer {
			fn.usesArg = fn.usesArg || fn.argLocal == i
		}
		return true
	}
	return false
}

// countConstant adds the cost of a linear search for text in the function's constants to work.
func (r *rewriter) countConstant(at ast.PositionHolder, text string) {
	index, ok := r.fn.constants[text]
	if !ok {
		index = len(r.fn.constants)
		r.fn.constants[text] = index
	}
	r.countWork(at, index)
}

func (r *rewriter) countWork(at ast.PositionHolder, steps int) {
	if r.work += steps; r.work > maxWork {
		raiseSyntaxError(at, "too many constants or operators to compile: pass data in ARGV")
	}
}

func (r *rewriter) rewriteChunk(body []ast.Stmt) *ast.FunctionExpr {
	r.fn = &functionState{argLocal: -1, constants: map[string]int{}}
	body = r.rewriteBlock(body)
	return &ast.FunctionExpr{ParList: &ast.ParList{Names: r.Params, HasVargs: r.fn.usesDots}, Stmts: body}
}

func (r *rewriter) rewriteFunction(e *ast.FunctionExpr) ast.Expr {
	if r.functions++; r.functions > maxFunctions {
		raiseSyntaxError(e, "more than %d functions", maxFunctions)
	}
	fn, scope := &functionState{outer: r.fn, argLocal: -1, constants: map[string]int{}}, len(r.locals)
	r.fn = fn
	r.declareLocals(e, e.ParList.Names...)
	if e.ParList.HasVargs {
		fn.argLocal = len(r.locals)
		r.declareLocals(e, "arg")
	}
	e.Stmts = r.rewriteBlock(e.Stmts)
	if fn.usesArg && !fn.usesDots {
		collect := r.buildCall(e, vm.Varargs)
		collect.Args = []ast.Expr{withPosition(e, &ast.Comma3Expr{})}
		e.Stmts = slices.Insert(e.Stmts, 0, ast.Stmt(newLocalDeclaration(e, []string{"arg"}, collect)))
	}
	r.fn, r.locals = fn.outer, r.locals[:scope]
	if r.Trusted {
		return e
	}
	return r.buildCall(e, vm.Track, e)
}

// linkConstant returns an expression that the linker turns into value.
func (r *rewriter) linkConstant(pos ast.PositionHolder, value lua.LValue) ast.Expr {
	name, ok := r.linkNames[value]
	if !ok {
		name = "link " + strconv.Itoa(len(r.links))
		r.links[name], r.linkNames[value] = value, name
	}
	r.countConstant(pos, name)
	return newIdentifier(pos, name)
}

// buildCall returns a call of fn that passes one value for each argument and yields
// one result.
func (r *rewriter) buildCall(pos ast.PositionHolder, fn lua.LValue, args ...ast.Expr) *ast.FuncCallExpr {
	if len(args) > 0 {
		truncateToOneValue(args[len(args)-1])
	}
	return withPosition(pos, &ast.FuncCallExpr{Func: r.linkConstant(pos, fn), Args: args, AdjustRet: true})
}

// withPosition copies the line numbers of pos to node and returns node.
func withPosition[N ast.PositionHolder](pos ast.PositionHolder, node N) N {
	node.SetLine(pos.Line())
	node.SetLastLine(pos.LastLine())
	return node
}

func newIdentifier(pos ast.PositionHolder, name string) ast.Expr {
	return withPosition(pos, &ast.IdentExpr{Value: name})
}

func newStringLiteral(pos ast.PositionHolder, s string) ast.Expr {
	return withPosition(pos, &ast.StringExpr{Value: s})
}

func newNumberLiteral(pos ast.PositionHolder, f float64) *ast.NumberExpr {
	return withPosition(pos, &ast.NumberExpr{Value: strconv.FormatFloat(f, 'e', -1, 64)})
}

// newLocalDeclaration declares names that are not in scope in their own values.
func newLocalDeclaration(pos ast.PositionHolder, names []string, values ...ast.Expr) *ast.LocalAssignStmt {
	if len(names) == 1 && len(values) == 1 {
		if _, ok := values[0].(*ast.FunctionExpr); ok {
			// A single function value would be compiled as "local function".
			values = append(values, withPosition(pos, &ast.NilExpr{}))
		}
	}
	return withPosition(pos, &ast.LocalAssignStmt{Names: names, Exprs: values})
}

func newDoBlock(pos ast.PositionHolder, body ...ast.Stmt) ast.Stmt {
	return withPosition(pos, &ast.DoBlockStmt{Stmts: body})
}

// truncateToOneValue limits e to one value, as parentheses do.
func truncateToOneValue(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return e
}

// isMultiple reports whether e yields any number of values.
func isMultiple(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}
