package scripting

import (
	"container/list"
	"sync"

	lua "github.com/yuin/gopher-lua"
)

// maxLRUListSize is the maximum size in bytes of each of the cache's two LRU lists.
const maxLRUListSize = 16 << 20

// scriptCache holds compiled user scripts and evicts the least recently used. Scripts from
// SCRIPT LOAD have their own LRU list, so that a client that sends a new script with every
// EVAL cannot evict them.
type scriptCache struct {
	mu                   sync.Mutex
	shas, sources        map[string]*cacheEntry
	evaluated, preloaded lruList
}

type lruList struct {
	entries list.List // of *cacheEntry, most recently used first
	size    int
}

type cacheEntry struct {
	*script
	size    int
	lru     *lruList
	element *list.Element
}

func (c *scriptCache) removeAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shas, c.sources = map[string]*cacheEntry{}, map[string]*cacheEntry{}
	c.evaluated, c.preloaded = lruList{}, lruList{}
}

func (c *scriptCache) getBySHA(sha string) *script {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shas[sha].markUsed()
}

func (c *scriptCache) getBySource(source string) *script {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sources[source].markUsed()
}

func (e *cacheEntry) markUsed() *script {
	if e == nil {
		return nil
	}
	e.lru.entries.MoveToFront(e.element)
	return e.script
}

func (c *scriptCache) addScript(s *script, preloaded bool) {
	e := &cacheEntry{script: s, size: 2*len(s.source) + estimateCodeSize(s.fn.Proto), lru: &c.evaluated}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.shas[s.sha]; old != nil {
		preloaded = preloaded || old.lru == &c.preloaded
		c.removeEntry(old)
	}
	if preloaded {
		e.lru = &c.preloaded
	}
	for e.lru.size > 0 && e.lru.size+e.size > maxLRUListSize {
		oldest, _ := e.lru.entries.Back().Value.(*cacheEntry)
		c.removeEntry(oldest)
	}
	e.element = e.lru.entries.PushFront(e)
	e.lru.size += e.size
	c.shas[s.sha], c.sources[s.source] = e, e
}

func (c *scriptCache) removeEntry(e *cacheEntry) {
	e.lru.entries.Remove(e.element)
	e.lru.size -= e.size
	delete(c.shas, e.sha)
	delete(c.sources, e.source)
}

// estimateCodeSize estimates the memory usage of a compiled function in bytes.
func estimateCodeSize(proto *lua.FunctionProto) int {
	const perFunction, perInstruction, perConstant = 2048, 12, 96
	size := perFunction + len(proto.Code)*perInstruction + len(proto.Constants)*perConstant
	for _, inner := range proto.FunctionPrototypes {
		size += estimateCodeSize(inner)
	}
	return size
}
