// Package crashfs is an in-memory directory that simulates crashes and power loss, for
// tests of journal recovery.
//
// It models the worst case of a real disk. Of the changes to a file since its last
// sync, each sector of each write and each size change survives independently. Of the
// changes to names since the directory's last sync, any subset survives.
package crashfs

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tollboard/tollboard/engine/journal"
)

// ErrCrashed is returned by every call after the crash.
var ErrCrashed = errors.New("crashfs: crashed")

// sectorSize is far smaller than a disk's, so that short writes tear too.
const sectorSize = 32

// Dir is a [journal.Dir] for the life of one process.
type Dir struct {
	mu          sync.Mutex
	names       map[string]*inode
	durable     map[string]*inode
	renames     []rename // since the last sync
	capacity    int64
	shouldCrash func(op, name string) bool
	crashed     bool

	lockOpenFiles bool
	handles       map[*file]bool // the open ones
}

// A rename also stands for a creation, with no from, and a removal, with no to.
type rename struct {
	from, to string
	node     *inode
}

func (r rename) applyTo(names map[string]*inode) {
	if names[r.from] == r.node {
		delete(names, r.from)
	}
	if r.to != "" {
		names[r.to] = r.node
	}
}

type inode struct {
	data, durable []byte
	changes       []change // since the last sync
}

// A change writes data at the offset or, with no data, makes that the size.
type change struct {
	offset int64
	data   []byte
}

func (c change) applyTo(content []byte) []byte {
	end := int(c.offset) + len(c.data)
	if end > len(content) {
		content = append(content, make([]byte, end-len(content))...)
	}
	if c.data == nil {
		return content[:end]
	}
	copy(content[c.offset:], c.data)
	return content
}

// New returns an empty directory of unlimited size.
func New() *Dir {
	return &Dir{names: map[string]*inode{}, durable: map[string]*inode{}, handles: map[*file]bool{}, capacity: math.MaxInt64}
}

// CrashWhen calls shouldCrash before each change, and crashes instead of applying it
// if the result is true. The op is create, write, reserve, truncate, sync, rename,
// remove or syncdir. Calls of shouldCrash do not overlap.
func (d *Dir) CrashWhen(shouldCrash func(op, name string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shouldCrash = shouldCrash
}

// SetCapacity limits the total size of the files from now on.
func (d *Dir) SetCapacity(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = size
}

// LockOpenFiles makes Remove and Rename fail on open files, as on Windows.
func (d *Dir) LockOpenFiles() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lockOpenFiles = true
}

// GetAvailableBytes implements [journal.Dir].
func (d *Dir) GetAvailableBytes() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return min(max(0, d.capacity-d.sumFileSizes()), journal.UnlimitedBytes)
}

// GetUsedBytes returns the total size of the files.
func (d *Dir) GetUsedBytes() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sumFileSizes()
}

func (d *Dir) sumFileSizes() (total int64) {
	for _, node := range d.names {
		total += int64(len(node.data))
	}
	return total
}

// SimulateKill crashes d, and returns what the next process finds if the machine stays
// up: every change, synced or not as it was.
func (d *Dir) SimulateKill() *Dir {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashed = true
	next := New()
	next.names, next.durable, next.renames = maps.Clone(d.names), maps.Clone(d.durable), slices.Clone(d.renames)
	return next
}

// SimulatePowerLoss crashes d, and returns what the disk holds when the power is back.
func (d *Dir) SimulatePowerLoss(rng *rand.Rand) *Dir {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashed = true
	survivalProbability := []float64{0, 0.5, 0.9, 1}[rng.IntN(4)]
	names := maps.Clone(d.durable)
	for _, r := range d.renames {
		if rng.IntN(2) == 0 {
			r.applyTo(names)
		}
	}
	next := New()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		content := bytes.Clone(names[name].durable)
		for _, c := range names[name].changes {
			for _, piece := range c.splitIntoSectors() {
				if rng.Float64() < survivalProbability {
					content = piece.applyTo(content)
				}
			}
		}
		next.names[name] = &inode{data: content, durable: bytes.Clone(content)}
	}
	next.durable = maps.Clone(next.names)
	return next
}

func (c change) splitIntoSectors() (pieces []change) {
	for {
		n := sectorSize - c.offset%sectorSize
		if int64(len(c.data)) <= n {
			return append(pieces, c)
		}
		pieces = append(pieces, change{c.offset, c.data[:n]})
		c = change{c.offset + n, c.data[n:]}
	}
}

// runOperation runs fn under the lock, unless the directory has crashed or does so now.
// An empty op changes nothing.
func (d *Dir) runOperation(op, name string, fn func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.crashed = d.crashed || op != "" && d.shouldCrash != nil && d.shouldCrash(op, name); d.crashed {
		return ErrCrashed
	}
	return fn()
}

func (d *Dir) applyRename(r rename) error {
	if r.node == nil {
		return fs.ErrNotExist
	}
	for f := range d.handles {
		if d.lockOpenFiles && r.from != "" && f.node == r.node {
			return fs.ErrPermission
		}
	}
	r.applyTo(d.names)
	d.renames = append(d.renames, r)
	return nil
}

// Create implements [journal.Dir].
func (d *Dir) Create(name string) (journal.File, error) {
	f := &file{dir: d, name: name, node: &inode{}}
	return f, d.runOperation("create", name, func() error {
		d.handles[f] = true
		return d.applyRename(rename{to: name, node: f.node})
	})
}

// Open implements [journal.Dir].
func (d *Dir) Open(name string) (journal.File, error) {
	f := &file{dir: d, name: name}
	return f, d.runOperation("", name, func() error {
		if f.node = d.names[name]; f.node == nil {
			return fs.ErrNotExist
		}
		d.handles[f] = true
		return nil
	})
}

// List implements [journal.Dir].
func (d *Dir) List() (names []string, err error) {
	err = d.runOperation("", "", func() error {
		names = slices.Sorted(maps.Keys(d.names))
		return nil
	})
	return names, err
}

// Rename implements [journal.Dir].
func (d *Dir) Rename(from, to string) error {
	return d.runOperation("rename", to, func() error { return d.applyRename(rename{from, to, d.names[from]}) })
}

// Remove implements [journal.Dir].
func (d *Dir) Remove(name string) error {
	return d.runOperation("remove", name, func() error { return d.applyRename(rename{from: name, node: d.names[name]}) })
}

// Sync implements [journal.Dir].
func (d *Dir) Sync() error {
	return d.runOperation("syncdir", "", func() error {
		d.durable, d.renames = maps.Clone(d.names), nil
		return nil
	})
}

// Path implements [journal.Dir].
func (d *Dir) Path(name string) string { return name }

// Close implements [journal.Dir]. The directory can be used again.
func (d *Dir) Close() error { return nil }
