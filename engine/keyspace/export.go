package keyspace

import (
	"iter"

	"github.com/tollboard/tollboard/engine/internal/hash"
	"github.com/tollboard/tollboard/engine/internal/list"
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/internal/zset"
)

// Item is a key with its value, valid only during a callback of [Keyspace.Export].
type Item struct {
	Key
	// IsServiceKey is set for the service's own keys, whose DB is 0.
	IsServiceKey bool
	Type         Type
	// ExpireAt is in Unix milliseconds, or 0.
	ExpireAt int64
	// Members yields Len members. A string is its own only member.
	Members iter.Seq[Member]
	Len     int
}

// Member is one part of a value.
type Member struct {
	Text  string
	Value string  // of a hash's field
	Score float64 // in a sorted set
}

// Export calls visit for every key, expired or not, until it fails. It holds each
// partition's lock throughout, so it is unsuitable for a keyspace that is serving
// requests.
func (k *Keyspace) Export(visit func(Item) error) (err error) {
	for index := 0; index < len(k.partitions) && err == nil; index++ {
		k.runTx([]int{index}, func(tx *Tx) {
			for number, db := range tx.locked[0].dbs {
				for key, record := range db.keys.All() {
					var e entry
					db.decodeRecord(&e, record)
					item := Item{Key{number, string(key)}, db.number == serviceDB, e.getType(), e.expireAt, e.yieldMembers, 1}
					if item.Type != String {
						item.Len = e.object.Len()
					}
					if err = visit(item); err != nil {
						return
					}
				}
			}
		})
	}
	return err
}

func (e *entry) yieldMembers(yield func(Member) bool) {
	yieldText := func(text []byte) bool { return yield(Member{Text: string(text)}) }
	switch value := e.object.(type) {
	case *hash.Hash:
		value.All()(func(field, text []byte) bool { return yield(Member{Text: string(field), Value: string(text)}) })
	case *set.Set:
		value.All()(yieldText)
	case *zset.Set:
		value.Ascend(0)(func(member []byte, score float64) bool { return yield(Member{Text: string(member), Score: score}) })
	case *list.List:
		value.Ascend(0)(yieldText)
	default:
		yieldText(e.getStringBytes(nil))
	}
}
