package crashfs

import (
	"bytes"

	"github.com/tollboard/tollboard/engine/journal"
)

type file struct {
	dir  *Dir
	name string
	node *inode
}

func (f *file) applyChange(op string, c change) error {
	return f.dir.runOperation(op, f.name, func() error {
		growth := c.offset + int64(len(c.data)-len(f.node.data))
		if growth > 0 && growth > f.dir.capacity-f.dir.sumFileSizes() {
			return journal.ErrNoSpace
		}
		f.node.data = c.applyTo(f.node.data)
		f.node.changes = append(f.node.changes, c)
		return nil
	})
}

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if err := f.applyChange("write", change{offset, bytes.Clone(data)}); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *file) Reserve(_, to int64) error { return f.applyChange("reserve", change{offset: to}) }
func (f *file) Truncate(size int64) error { return f.applyChange("truncate", change{offset: size}) }

func (f *file) Close() error {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	delete(f.dir.handles, f)
	return nil
}

func (f *file) Sync() error {
	return f.dir.runOperation("sync", f.name, func() error {
		for _, c := range f.node.changes {
			f.node.durable = c.applyTo(f.node.durable)
		}
		f.node.changes = nil
		return nil
	})
}

func (f *file) ReadAt(buffer []byte, offset int64) (n int, err error) {
	err = f.dir.runOperation("", f.name, func() (err error) {
		n, err = bytes.NewReader(f.node.data).ReadAt(buffer, offset)
		return err
	})
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.dir.runOperation("", f.name, func() error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}
