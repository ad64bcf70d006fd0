package compile

import (
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"github.com/tollboard/tollboard/scripting/internal/precise"
	"github.com/tollboard/tollboard/scripting/internal/vm"
)

func (r *rewriter) rewriteExpressions(list []ast.Expr) {
	for i, e := range list {
		list[i] = r.rewriteExpression(e)
	}
}

func (r *rewriter) rewriteExpression(expr ast.Expr) ast.Expr {
	r.enterNesting(expr)
	defer func() { r.depth-- }()
	if value := r.resolveGlobal(expr); value != nil {
		return r.linkConstant(expr, value)
	}
	switch e := expr.(type) {
	case *ast.NumberExpr:
		f, ok := vm.ParseNumber(e.Value)
		if !ok {
			raiseSyntaxError(e, "malformed number near '%.40s'", e.Value)
		}
		return r.buildNumber(e, f)
	case *ast.StringExpr:
		r.countConstant(e, e.Value)
	case *ast.IdentExpr:
		if !r.isLocal(e.Value) {
			r.countConstant(e, e.Value)
		}
	case *ast.Comma3Expr:
		r.fn.usesDots = true
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.rewriteExpression(e.Object), r.rewriteExpression(e.Key)
	case *ast.TableExpr:
		return r.rewriteTable(e)
	case *ast.FuncCallExpr:
		return r.rewriteCall(e, false)
	case *ast.FunctionExpr:
		return r.rewriteFunction(e)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.rewriteCondition(e.Lhs), r.rewriteExpression(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.rewriteExpression(e.Lhs), r.rewriteExpression(e.Rhs)
	case *ast.StringConcatOpExpr:
		return r.rewriteConcatenation(e)
	case *ast.ArithmeticOpExpr:
		return r.rewriteArithmetic(e)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.rewriteExpression(e.Expr)
		if f, ok := getLiteralNumber(e.Expr); ok {
			return r.buildNumber(e, -f)
		}
	case *ast.UnaryNotOpExpr:
		e.Expr = r.rewriteCondition(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.rewriteExpression(e.Expr)
	}
	return expr
}

// resolveGlobal returns the value of a global or of a field of a library, or nil if e
// is anything else.
func (r *rewriter) resolveGlobal(e ast.Expr) lua.LValue {
	value := lua.LNil
	switch e := e.(type) {
	case *ast.IdentExpr:
		if !r.isLocal(e.Value) {
			value = r.Globals.RawGetString(e.Value)
		}
	case *ast.AttrGetExpr:
		name, isName := e.Object.(*ast.IdentExpr)
		if key, isText := e.Key.(*ast.StringExpr); isName && isText {
			if library, ok := r.resolveGlobal(name).(*lua.LTable); ok {
				value = library.RawGetString(key.Value)
			}
		}
	}
	if value == lua.LNil {
		return nil
	}
	return value
}

// rewriteCondition rewrites an expression that is tested. A literal would compile to an
// unconditional jump, and gopher-lua computes the wrong target for a loop that begins with
// one.
func (r *rewriter) rewriteCondition(expr ast.Expr) ast.Expr {
	switch e := r.rewriteExpression(expr).(type) {
	case *ast.NilExpr:
		return r.linkConstant(e, lua.LNil)
	case *ast.TrueExpr:
		return r.linkConstant(e, lua.LTrue)
	case *ast.FalseExpr:
		return r.linkConstant(e, lua.LFalse)
	case *ast.StringExpr:
		return r.linkConstant(e, lua.LString(e.Value))
	case *ast.NumberExpr:
		f, _ := getLiteralNumber(e)
		return r.linkConstant(e, lua.LNumber(f))
	default:
		return e
	}
}

func (r *rewriter) rewriteCall(e *ast.FuncCallExpr, unused bool) ast.Expr {
	if e.Func == nil {
		r.countConstant(e, e.Method)
		e.Receiver = r.rewriteExpression(e.Receiver)
	} else if fast := r.specializeCall(e, unused); fast != nil {
		e.Func, e.Args = r.linkConstant(e, fast), e.Args[1:]
	} else {
		e.Func = r.rewriteExpression(e.Func)
	}
	r.rewriteExpressions(e.Args)
	return e
}

func (r *rewriter) specializeCall(e *ast.FuncCallExpr, unused bool) *lua.LFunction {
	if fn := r.resolveGlobal(e.Func); fn != nil && len(e.Args) > 0 && r.Specialize != nil {
		if first, ok := e.Args[0].(*ast.StringExpr); ok {
			return r.Specialize(fn, first.Value, unused)
		}
	}
	return nil
}

// rewriteConcatenation turns a chain of .. into one call: the instruction formats
// numbers in Go's way, and allocates without limit.
func (r *rewriter) rewriteConcatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var operands []ast.Expr
	var rest ast.Expr = e
	for concatExpr, ok := e, true; ok; concatExpr, ok = rest.(*ast.StringConcatOpExpr) {
		operands, rest = append(operands, concatExpr.Lhs), concatExpr.Rhs
	}
	operands = append(operands, rest)
	r.rewriteExpressions(operands)
	// Each argument takes a register, so a long chain is joined in parts.
	const maxOperands = 32
	for len(operands) > maxOperands {
		var parts []ast.Expr
		for part := range slices.Chunk(operands, maxOperands) {
			parts = append(parts, r.buildCall(e, vm.Concat, part...))
		}
		operands = parts
	}
	return r.buildCall(e, vm.Concat, operands...)
}

func (r *rewriter) rewriteArithmetic(e *ast.ArithmeticOpExpr) ast.Expr {
	e.Lhs, e.Rhs = r.rewriteExpression(e.Lhs), r.rewriteExpression(e.Rhs)
	r.countWork(e, 3*r.depth)
	a, leftKnown := getLiteralNumber(e.Lhs)
	b, rightKnown := getLiteralNumber(e.Rhs)
	if leftKnown && rightKnown {
		return r.buildNumber(e, foldConstants(e.Operator, a, b))
	}
	switch e.Operator {
	case "%":
		return r.buildCall(e, vm.Modulo, e.Lhs, e.Rhs)
	case "^":
		return r.buildCall(e, vm.Power, e.Lhs, e.Rhs)
	}
	return e
}

func foldConstants(operator string, a, b float64) float64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "%":
		return vm.Mod(a, b)
	default:
		return precise.Pow(a, b)
	}
}

// buildNumber returns an expression for f. Among constants -0 would be merged with
// 0, and a NaN would lose its sign, so those are made at run time.
func (r *rewriter) buildNumber(pos ast.PositionHolder, f float64) ast.Expr {
	if math.IsNaN(f) || f == 0 && math.Signbit(f) {
		return r.buildCall(pos, vm.NewFunction("number", func(m *vm.Machine) int { return m.ReturnNumber(f) }))
	}
	e := newNumberLiteral(pos, f)
	r.countConstant(pos, e.Value)
	return e
}

// getLiteralNumber returns the value of a rewritten expression that is a number.
func getLiteralNumber(e ast.Expr) (float64, bool) {
	if n, ok := e.(*ast.NumberExpr); ok {
		return vm.ParseNumber(n.Value)
	}
	return 0, false
}

func (r *rewriter) rewriteTable(e *ast.TableExpr) ast.Expr {
	items, computedKeys := 0, false
	for _, field := range e.Fields {
		if field.Key == nil {
			field.Value = r.rewriteExpression(field.Value)
			items++
			continue
		}
		field.Key = r.rewriteExpression(field.Key)
		field.Value = truncateToOneValue(r.rewriteExpression(field.Value))
		_, isName := field.Key.(*ast.StringExpr)
		computedKeys = computedKeys || !isName
	}
	// gopher-lua miscounts items that it stores in several batches, and would pad the array up
	// to a computed key without memory accounting.
	if items >= lua.FieldsPerFlush || computedKeys && !r.Trusted {
		return r.buildConstructorCalls(e)
	}
	if !r.Trusted {
		return r.buildCall(e, vm.Track, e)
	} else if items == 0 || items < len(e.Fields) {
		return e
	}
	list := r.buildCall(e, vm.List)
	for _, field := range e.Fields {
		list.Args = append(list.Args, field.Value)
	}
	return list
}

// buildConstructorCalls turns a rewritten table constructor into calls of a builder.
func (r *rewriter) buildConstructorCalls(e *ast.TableExpr) ast.Expr {
	fields, last := e.Fields, []ast.Expr{r.linkConstant(e, vm.Finish)}
	if field := fields[len(fields)-1]; field.Key == nil {
		fields, last = fields[:len(fields)-1], append(last, field.Value)
	}
	builder := r.buildCall(e, vm.Construct)
	for batch := range slices.Chunk(fields, 16) {
		builder = withPosition(e, &ast.FuncCallExpr{Func: builder, AdjustRet: true})
		for _, field := range batch {
			if field.Key == nil {
				field.Key = r.linkConstant(e, vm.NextIndex)
			}
			builder.Args = append(builder.Args, field.Key, truncateToOneValue(field.Value))
		}
	}
	return withPosition(e, &ast.FuncCallExpr{Func: builder, Args: last, AdjustRet: true})
}
