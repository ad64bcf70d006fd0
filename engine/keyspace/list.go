package keyspace

import (
	"slices"

	"github.com/tollboard/tollboard/engine/internal/list"
)

// ListHandle reads and changes the list at one key.
type ListHandle struct {
	*list.List
	handle
}

var emptyList list.List

// List opens the list at key.
func (tx *Tx) List(key string) (ListHandle, error) {
	value, h, err := openCollection(tx, key, List, &emptyList)
	return ListHandle{value, h}, err
}

// Insert adds value so that it has the given index.
func (l *ListHandle) Insert(index int, value string) {
	l.List = getOrCreateCollection[list.List](l.handle, List)
	size := l.beginChange(l.List)
	l.List.Insert(index, value, l.getLimits().List)
	if l.tx.isRecordingUndo {
		saved := *l
		l.tx.recordUndo(0, func() { saved.RemoveRange(index, 1) })
	}
	l.logElement(opListInsert, index, value)
	l.endChange(l.List, size, true)
}

// Replace changes the element at index.
func (l *ListHandle) Replace(index int, value string) {
	if l.tx.isRecordingUndo {
		saved, old := *l, string(l.At(index))
		l.tx.recordUndo(len(old), func() { saved.Replace(index, old) })
	}
	size := l.beginChange(l.List)
	l.List.Replace(index, value, l.getLimits().List)
	l.logElement(opListReplace, index, value)
	l.endChange(l.List, size, true)
}

// RemoveRange deletes count elements from index onwards.
func (l *ListHandle) RemoveRange(index, count int) {
	switch {
	case count <= 0:
		return
	case count == l.Len() && !l.tx.isRawMode:
		l.tx.removeKey(l.keyRef)
		l.List = &emptyList
		return
	case l.tx.isRecordingUndo:
		l.reinsertOnUndo(index, count)
	}
	size := l.beginChange(l.List)
	l.List.RemoveRange(index, count, l.getLimits().List)
	if l.tx.logKey(l.keyRef, opListRemove) {
		l.tx.effects = appendInt(appendInt(l.tx.effects, int64(index)), int64(count))
	}
	l.endChange(l.List, size, true)
}

func (l *ListHandle) reinsertOnUndo(index, count int) {
	const stringHeader = 16
	removed, bytes := make([]string, 0, count), 0
	for value := range l.Ascend(index) {
		bytes += stringHeader + len(value)
		if removed = append(removed, string(value)); len(removed) == count {
			break
		}
	}
	saved := *l
	l.tx.recordUndo(bytes, func() {
		for _, value := range slices.Backward(removed) {
			saved.Insert(index, value)
		}
	})
}

func (l *ListHandle) logElement(effect op, index int, value string) {
	if l.tx.logKey(l.keyRef, effect) {
		l.tx.effects = appendText(appendInt(l.tx.effects, int64(index)), value)
	}
}
