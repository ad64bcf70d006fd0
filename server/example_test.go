package server_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"strings"

	"github.com/tollboard/tollboard/server"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	service, err := server.New(ctx, server.Config{
		HTTP:      "127.0.0.1:0", // a free port
		Ephemeral: true,
		MaxMemory: 64 << 20,
		Logger:    slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Fatal(err)
	}
	runResult := make(chan error)
	go func() { runResult <- service.Run(ctx) }()

	for range 2 {
		body := strings.NewReader(`{"key":"user:42","limit":1,"window":"1m"}`)
		response, err := http.Post(service.GetURL()+"/limit", "application/json", body)
		if err != nil {
			log.Fatal(err)
		}
		response.Body.Close()
		fmt.Println(response.Status)
	}

	stop()
	fmt.Println(<-runResult)
	// Output:
	// 200 OK
	// 429 Too Many Requests
	// <nil>
}
