package httpapi

import (
	"net/http"

	"github.com/tollboard/tollboard/httpapi/console"
)

// The console's files are public. They contain no data: the page requests that from
// the API, with the token that its user enters.
func listConsoleRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/ui", scope: publicScope, handle: func(x *exchange) error { return sendConsoleFile(x, console.IndexFile) }},
		{method: http.MethodGet, pattern: "/ui/*", scope: publicScope, handle: getConsoleAsset},
	}
}

func getConsoleAsset(x *exchange) error {
	name := x.getPathParam("*")
	if name == "" || name == console.IndexFile { // The page's relative URLs resolve only from /ui.
		x.SetHeader("Location", "../ui")
		return x.sendEmpty(http.StatusFound)
	}
	return sendConsoleFile(x, name)
}

func sendConsoleFile(x *exchange, name string) error {
	file, err := console.ReadFile(name)
	if err != nil {
		return err
	}
	console.SetHeaders(x.SetHeader)
	return x.sendResponse(http.StatusOK, file.ContentType, file.Content)
}
