package catalog_test

import (
	"context"
	"fmt"

	"github.com/tollboard/tollboard/store/catalog"
	"github.com/tollboard/tollboard/store/embedded"
)

func Example() {
	ctx := context.Background()
	s, err := embedded.Open(embedded.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	plans, err := catalog.Open(ctx, s, "plans", catalog.Options[string]{})
	if err != nil {
		panic(err)
	}
	defer plans.Close()

	if err := plans.Put(ctx, "acme", "pro", 0); err != nil {
		panic(err)
	}
	fmt.Println(plans.Get("acme"))
	// Output: pro true
}
