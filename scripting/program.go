package scripting

import (
	"github.com/tollboard/tollboard/engine"
)

// Program is a compiled built-in script. It runs without budgets and its table stores are
// not checked, so it must be trusted. It is safe for concurrent use.
type Program struct {
	host   *Host
	script *script
}

// CompileBuiltin compiles a trusted script. name identifies it in errors.
func (h *Host) CompileBuiltin(name, source string) (*Program, error) {
	s, err := h.compileScript(name, source, true)
	if err != nil {
		return nil, err
	}
	return &Program{h, s}, nil
}

// Run runs the program in c's transaction and writes its reply to c. If the
// program raises an error, Run writes nothing and returns a [reply.Error].
func (p *Program) Run(c *engine.Call, keys, args []string) error {
	r, _ := p.host.trusted.Get().(*runner)
	c.ReadOnly = p.script.noWrites
	err := r.runScript(c, p.script, keys, args)
	if err == nil {
		r.writeReply(r.Get(-1))
	}
	r.releaseToPool(&p.host.trusted)
	return err
}
