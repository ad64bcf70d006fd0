package httpapi_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/store/embedded"
)

// The API is a plain handler, so a program can serve it beside its own routes.
func Example() {
	store, err := embedded.Open(embedded.Options{})
	if err != nil {
		panic(err)
	}
	defer store.Close()
	limiter, err := limits.New(context.Background(), store, limits.Options{})
	if err != nil {
		panic(err)
	}
	defer limiter.Close()
	keyring := new(httpapi.Keyring)
	err = keyring.Replace(httpapi.Token{Name: "app", SHA256: httpapi.HashToken("a long secret"), Scopes: []httpapi.Scope{"limit"}})
	if err != nil {
		panic(err)
	}

	mux := http.NewServeMux()
	mux.Handle("/tollboard/", http.StripPrefix("/tollboard", httpapi.New(httpapi.Options{Limiter: limiter, Keyring: keyring})))

	for range 2 {
		request := httptest.NewRequest(http.MethodPost, "/tollboard/limit", strings.NewReader(`{"key":"amy","limit":1,"window":"1h"}`))
		request.Header.Set("Authorization", "Bearer a long secret")
		recorder := httptest.NewRecorder()
		mux.ServeHTTP(recorder, request)
		fmt.Println(recorder.Code)
	}
	// Output:
	// 200
	// 429
}
