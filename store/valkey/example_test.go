package valkey_test

import (
	"context"
	"fmt"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/valkey"
)

func ExampleOpen() {
	ctx := context.Background()
	s, err := valkey.Open(ctx, "redis://localhost:6379?timeout=2s", valkey.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer s.Close()

	visit := store.NewScript("visit", "#!lua", "return redis.call('INCR', KEYS[1])")
	visits, err := s.Run(ctx, store.Call{Script: visit, Keys: []string{store.Key("visits", "home")}})
	fmt.Println(visits, err, s.Health().Mode)
}
