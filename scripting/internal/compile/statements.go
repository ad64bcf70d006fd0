package compile

import (
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// rewriteBlock rewrites statements in a scope of their own, in which names are local.
func (r *rewriter) rewriteBlock(body []ast.Stmt, names ...string) []ast.Stmt {
	scope := len(r.locals)
	r.locals = append(r.locals, names...)
	body = r.rewriteStatements(body)
	r.locals = r.locals[:scope]
	return body
}

func (r *rewriter) rewriteStatements(body []ast.Stmt) []ast.Stmt {
	out := make([]ast.Stmt, 0, len(body))
	for _, s := range body {
		r.enterNesting(s)
		if declaration, ok := s.(*ast.LocalAssignStmt); ok {
			out = append(out, r.rewriteDeclaration(declaration)...)
		} else {
			out = append(out, r.rewriteStatement(s))
		}
		r.depth--
	}
	return out
}

func (r *rewriter) rewriteStatement(stmt ast.Stmt) ast.Stmt {
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		return r.rewriteAssignment(s)
	case *ast.FuncDefStmt:
		target := s.Name.Func
		if target == nil {
			target = withPosition(s, &ast.AttrGetExpr{Object: s.Name.Receiver, Key: newStringLiteral(s, s.Name.Method)})
			s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
		}
		return r.rewriteAssignment(withPosition(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{s.Func}}))
	case *ast.FuncCallStmt:
		if call, ok := s.Expr.(*ast.FuncCallExpr); ok {
			s.Expr = r.rewriteCall(call, true)
		}
	case *ast.DoBlockStmt:
		s.Stmts = r.rewriteBlock(s.Stmts)
	case *ast.IfStmt:
		s.Condition = r.rewriteCondition(s.Condition)
		s.Then, s.Else = r.rewriteBlock(s.Then), r.rewriteBlock(s.Else)
	case *ast.ReturnStmt:
		r.rewriteExpressions(s.Exprs)
		if len(s.Exprs) == 1 && !isMultiple(s.Exprs[0]) {
			if _, ok := s.Exprs[0].(*ast.FuncCallExpr); ok {
				// This form of return would take its count from the top of the stack.
				result := withPosition(s, &ast.ReturnStmt{Exprs: []ast.Expr{newIdentifier(s, "(result)")}})
				return newDoBlock(s, newLocalDeclaration(s, []string{"(result)"}, s.Exprs...), result)
			}
		}
	case *ast.BreakStmt:
		r.fn.breaks++
		return newDoBlock(s, newLocalDeclaration(s, []string{"(no jump)"}), s) // See condition.
	case *ast.WhileStmt, *ast.RepeatStmt, *ast.NumberForStmt, *ast.GenericForStmt:
		return r.rewriteLoop(s)
	default:
		raiseSyntaxError(s, "Lua 5.1 has no goto and no labels")
	}
	return stmt
}

func (r *rewriter) rewriteDeclaration(s *ast.LocalAssignStmt) []ast.Stmt {
	// Of the two forms, the parser gives only "local function" a last line.
	if s.LastLine() == 0 {
		r.rewriteExpressions(s.Exprs)
		r.declareLocals(s, s.Names...)
		return []ast.Stmt{newLocalDeclaration(s, s.Names, s.Exprs...)}
	}
	r.declareLocals(s, s.Names...)
	r.rewriteExpressions(s.Exprs)
	if r.Trusted {
		return []ast.Stmt{s}
	}
	return []ast.Stmt{newLocalDeclaration(s, s.Names), r.buildStore(newIdentifier(s, s.Names[0]), s.Exprs[0])}
}

// rewriteAssignment routes a multiple assignment through temporaries: gopher-lua would store
// each value before evaluating the next.
func (r *rewriter) rewriteAssignment(s *ast.AssignStmt) ast.Stmt {
	for i, target := range s.Lhs {
		s.Lhs[i] = r.rewriteTarget(target)
	}
	r.rewriteExpressions(s.Rhs)
	if len(s.Lhs) == 1 && len(s.Rhs) == 1 {
		return r.buildStore(s.Lhs[0], s.Rhs[0])
	}
	var steps []ast.Stmt
	values := make([]string, len(s.Lhs))
	for i, target := range s.Lhs {
		n := strconv.Itoa(i)
		values[i] = "value " + n
		if field, ok := target.(*ast.AttrGetExpr); ok {
			steps = append(steps, newLocalDeclaration(s, []string{"table " + n, "key " + n}, field.Object, field.Key))
			field.Object, field.Key = newIdentifier(s, "table "+n), newIdentifier(s, "key "+n)
		}
	}
	steps = append(steps, newLocalDeclaration(s, values, s.Rhs...))
	for i, target := range slices.Backward(s.Lhs) {
		steps = append(steps, r.buildStore(target, newIdentifier(s, values[i])))
	}
	return newDoBlock(s, steps...)
}

// rewriteTarget rewrites the left side of an assignment. A global becomes a field of the
// globals table, which rejects the store.
func (r *rewriter) rewriteTarget(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.IdentExpr:
		if !r.isLocal(e.Value) {
			if r.Trusted {
				raiseSyntaxError(e, "assignment to the global '%s'", e.Value)
			}
			return withPosition(e, &ast.AttrGetExpr{Object: r.linkConstant(e, r.Globals), Key: r.rewriteExpression(newStringLiteral(e, e.Value))})
		}
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.rewriteExpression(e.Object), r.rewriteExpression(e.Key)
	}
	return e
}

// buildStore assigns one rewritten value to one rewritten target.
func (r *rewriter) buildStore(target, value ast.Expr) ast.Stmt {
	field, isField := target.(*ast.AttrGetExpr)
	if isField && !r.Trusted {
		return withPosition(target, &ast.FuncCallStmt{Expr: r.buildCall(target, vm.Assign, field.Object, field.Key, value)})
	}
	// These would be evaluated in the variable's own register, overwriting it or adjacent
	// registers while they may still be read.
	switch v := value.(type) {
	case *ast.FuncCallExpr:
		v.AdjustRet = false
	case *ast.Comma3Expr:
		v.AdjustRet = false
	case *ast.LogicalOpExpr:
		if !isField {
			return newDoBlock(target, newLocalDeclaration(target, []string{"(value)"}, v), r.buildStore(target, newIdentifier(target, "(value)")))
		}
	}
	return withPosition(target, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}})
}

func (r *rewriter) rewriteLoop(stmt ast.Stmt) ast.Stmt {
	breaks, functions := r.fn.breaks, r.functions
	switch s := stmt.(type) {
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.rewriteCondition(s.Condition), r.rewriteBlock(s.Stmts)
	case *ast.RepeatStmt:
		scope := len(r.locals)
		s.Stmts = r.rewriteStatements(s.Stmts)
		s.Condition = r.rewriteCondition(s.Condition)
		r.locals = r.locals[:scope]
	case *ast.NumberForStmt:
		s.Init, s.Limit = r.rewriteForBound(s.Init, "initial value"), r.rewriteForBound(s.Limit, "limit")
		if s.Step != nil {
			s.Step = r.rewriteForBound(s.Step, "step")
		}
		s.Stmts = r.rewriteBlock(s.Stmts, s.Name)
	case *ast.GenericForStmt:
		// The loop would miscount any list but three plain values.
		r.rewriteExpressions(s.Exprs)
		setUp := newLocalDeclaration(s, []string{"(next)", "(state)", "(key)"}, s.Exprs...)
		s.Exprs = []ast.Expr{newIdentifier(s, "(next)"), newIdentifier(s, "(state)"), newIdentifier(s, "(key)")}
		s.Stmts = r.rewriteBlock(s.Stmts, s.Names...)
		stmt = newDoBlock(s, setUp, s)
	}
	if r.fn.breaks > breaks && r.functions > functions {
		stmt = wrapToCloseUpvalues(stmt)
	}
	r.fn.breaks = breaks
	return stmt
}

// wrapToCloseUpvalues wraps a loop in a block that closes upvalues at its end, which break
// fails to do. An unreachable closure forces the compiler to emit the close instruction.
func wrapToCloseUpvalues(loop ast.Stmt) ast.Stmt {
	capture := withPosition(loop, &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: []ast.Stmt{
		withPosition(loop, &ast.ReturnStmt{Exprs: []ast.Expr{newIdentifier(loop, "(nil)")}}),
	}})
	never := withPosition(loop, &ast.IfStmt{
		Condition: newIdentifier(loop, "(nil)"),
		Then:      []ast.Stmt{newLocalDeclaration(loop, []string{"(closure)"}, capture)},
	})
	return newDoBlock(loop, newLocalDeclaration(loop, []string{"(nil)"}), loop, never)
}

// rewriteForBound rewrites a bound of a numeric for, which may be a string.
func (r *rewriter) rewriteForBound(e ast.Expr, boundName string) ast.Expr {
	switch e := r.rewriteExpression(e).(type) {
	case *ast.NumberExpr, *ast.UnaryLenOpExpr, *ast.ArithmeticOpExpr:
		return e
	default:
		return r.buildCall(e, vm.ForBound, e, newStringLiteral(e, boundName))
	}
}
