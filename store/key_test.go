package store_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/internal/hashtag"
	"github.com/tollboard/tollboard/store"
)

func ExampleKey() {
	fmt.Println(store.Key("b", "arena", "week", "2027-W01"))
	fmt.Println(store.Key("b", "a}b", "c:d"))
	// Output:
	// tb:b:{arena}:week:2027-W01
	// tb:b:{a%7Db}:c%3Ad
}

func TestKeysAreUniqueAndPreserveTheirTag(t *testing.T) {
	identities := map[string][]string{}
	rapid.Check(t, func(t *rapid.T) {
		for _, identity := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[{}:%7D]{0,3}`), 1, 3), 50, 50).Draw(t, "identities") {
			key := store.Key("x", identity[0], identity[1:]...)
			if earlier, seen := identities[key]; seen {
				require.Equal(t, earlier, identity)
			}
			identities[key] = identity
			if len(identity) > 1 {
				tag, parts := store.SplitKey(key)
				require.Equal(t, identity, append([]string{tag}, parts...))
			}
			require.Equal(t, store.Key("x", identity[0]), "tb:x:{"+hashtag.GetTag(key)+"}")
		}
	})
}

func TestAScriptNeedsItsShebang(t *testing.T) {
	assert.Panics(t, func() { store.NewScript("bare", "return 1") })
	script := store.NewScript("read", "#!lua flags=no-writes", "return 'allow-oom'")
	assert.True(t, script.ReadOnly)
	assert.False(t, script.AllowOOM)
}
