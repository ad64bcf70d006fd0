VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Named default.pgo, it would make every test and check compile all dependencies twice.
PROFILE = cmd/api/cpu.pgo
BUILD = CGO_ENABLED=0 go build -pgo $(PROFILE) -trimpath -ldflags "-s -w -X main.release=$(VERSION)"
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build test race lint bench profile dist

build:
	$(BUILD) -o tollboard ./cmd/api

test:
	go test ./...

# Vet runs in lint. Here it would analyse every dependency a second time.
race:
	go test -race -vet=off ./...

lint:
	go vet ./...
	golangci-lint run

# To select workloads: make bench ARGS='-run /limit -rounds 5'
bench: build
	go run ./bench -binary ./tollboard $(ARGS)

# The compiler optimises the hot paths of this profile. Regenerate it when a hot path changes.
profile: build
	go run ./bench -binary ./tollboard -profile $(PROFILE)

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=tollboard-$(VERSION)-$$os-$$arch; \
		mkdir -p dist/$$name; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/$$name/tollboard$$(GOOS=$$os go env GOEXE) ./cmd/api; \
		git archive HEAD README.md CHANGELOG.md docs examples | tar -x -C dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
