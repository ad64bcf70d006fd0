package valkey_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/valkey"
)

func TestScriptsSurviveAFlushedCache(t *testing.T) {
	server := testbed.StartValkey(t)
	s := openStore(t, server.URL())
	assert.EqualValues(t, 1, runCall(t, s, newCall(incrementScript, "n")))
	server.Do(t, "SCRIPT", "FLUSH")
	assert.EqualValues(t, 2, runCall(t, s, newCall(doubleScript, "n")))

	// The first is not cached and the second is, yet they run in order.
	results := s.RunBatch(t.Context(), []store.Call{newCall(incrementScript, "n"), newCall(doubleScript, "n"), newCall(incrementScript, "n")})
	for i, expected := range []int64{3, 6, 7} {
		assert.Equal(t, store.Result{Value: reply.Value{Kind: reply.KindInt, Int: expected}}, results[i])
	}
	assert.Empty(t, s.RunBatch(t.Context(), nil))
	assert.WithinDuration(t, time.Now(), s.Now(), time.Second)
}

func TestErrors(t *testing.T) {
	server := testbed.StartValkey(t)
	s := openStore(t, server.URL())

	_, err := s.Run(t.Context(), newCall(store.NewScript("fail", "#!lua", "return {err='ERR as it was'}"), "n"))
	assert.Equal(t, reply.Error("ERR as it was"), err)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = s.Run(cancelled, newCall(incrementScript, "n"))
	assert.ErrorIs(t, err, context.Canceled)
	assert.EqualValues(t, 1, runCall(t, s, newCall(incrementScript, "n")), "one caller's cancellation is not an outage")

	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	_, err = s.Run(t.Context(), newCall(incrementScript, "n"))
	assert.ErrorIs(t, err, store.ErrMemoryFull)
	assert.EqualValues(t, 1, runCall(t, s, newCall(readScript, "n")))

	require.NoError(t, s.Close())
	_, err = s.Run(t.Context(), newCall(readScript, "n"))
	assert.ErrorIs(t, err, store.ErrUnavailable)
}

func TestStartUpChecks(t *testing.T) {
	assert.Contains(t, getOpenError(t, "redis://127.0.0.1:"+strconv.Itoa(testbed.ReservePort(t))), "refused")

	group := testbed.StartValkeySentinel(t, 1)
	server := group.Primary
	assert.Contains(t, getOpenError(t, group.Replicas[0].URL()), "it is a replica")
	assert.Contains(t, getOpenError(t, group.Sentinel.URL()), "master_set=NAME")
	assert.Contains(t, getOpenError(t, group.Sentinel.URL()+"?master_set=other"), `no primary named "other"`)
	assert.Contains(t, getOpenError(t, server.URL()+"?addr="+group.Replicas[0].Addr), "not in a cluster")

	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
	assert.Contains(t, getOpenError(t, server.URL()), "set maxmemory-policy noeviction")

	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "volatile-lru")
	s := openStore(t, server.URL())
	warnings := strings.Join(s.Health().Warnings, "\n")
	assert.Contains(t, warnings, "appendonly yes")
	assert.Contains(t, warnings, "volatile-lru")

	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "noeviction", "appendonly", "yes")
	require.Eventually(t, func() bool { return s.Health().Warnings == nil }, testbed.WaitTimeout, 10*time.Millisecond)
	assert.Equal(t, valkey.Health{Mode: valkey.Standalone, Available: true, Primaries: 1, RequiredReplicas: 1}, s.Health())
}

func TestPasswords(t *testing.T) {
	server := testbed.StartValkey(t, "--requirepass", "secret/1", "--user", "amy", "on", ">secret2", "~*", "+@all")
	assert.Contains(t, getOpenError(t, server.URL()), "specify the password")
	wrong := getOpenError(t, "redis://:secret3@"+server.Addr)
	assert.Contains(t, wrong, "WRONGPASS")
	assert.NotContains(t, wrong, "secret")
	assert.EqualValues(t, 1, runCall(t, openStore(t, "redis://:secret%2F1@"+server.Addr), newCall(incrementScript, "n")))

	var log bytes.Buffer
	s, err := valkey.Open(t.Context(), "redis://amy:secret2@"+server.Addr+"?timeout=60s", valkey.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	assert.EqualValues(t, 2, runCall(t, s, newCall(incrementScript, "n")))
	require.NoError(t, s.Close())
	assert.Contains(t, log.String(), "appendonly")
	assert.NotContains(t, log.String(), "secret")
}

func TestTLS(t *testing.T) {
	// httptest's certificate is self-signed and valid for 127.0.0.1.
	certServer := httptest.NewTLSServer(nil)
	certServer.Close()
	private, err := x509.MarshalPKCS8PrivateKey(certServer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certServer.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))

	port := strconv.Itoa(testbed.ReservePort(t))
	testbed.StartValkey(t, "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	url := "rediss://127.0.0.1:" + port
	assert.EqualValues(t, 1, runCall(t, openStore(t, url+"?tls_ca="+cert+"&tls_cert="+cert+"&tls_key="+key), newCall(incrementScript, "n")))
	assert.Contains(t, getOpenError(t, url), "certificate")
	assert.Contains(t, getOpenError(t, url+"?tls_ca="+cert+"&tls_server_name=other.test"), "other.test")
	assert.Contains(t, getOpenError(t, "redis://127.0.0.1:"+port), "rediss://")
}

// These are the permissions that docs/scaling.md requires.
func TestRestrictedUser(t *testing.T) {
	server := testbed.StartValkey(t)
	server.StartReplica(t)
	server.Do(t, strings.Fields("ACL SETUSER tollboard on >secret ~tb:* +@read +@write +@scripting +@connection +time +info +cluster|slots")...)
	node := startFleet(t, "redis://tollboard:secret@"+server.Addr+"/1")[0]
	testbed.WaitUntil(t, func() error {
		_, _, err := node.boards.Define(t.Context(), "arena", leaderboard.Definition{})
		return err
	})
	_, err := node.boards.Post(t.Context(), "arena", leaderboard.Post{Player: "amy", Score: leaderboard.Points(1)})
	assert.NoError(t, err)
	assert.Empty(t, server.Do(t, "ACL", "LOG"))
}

func BenchmarkRun(b *testing.B) {
	s, err := valkey.Open(b.Context(), testbed.StartValkey(b).URL()+"?timeout=60s", quietOptions)
	require.NoError(b, err)
	defer s.Close()
	hit := newCall(incrementScript, "n")
	b.ReportAllocs()
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := s.Run(context.Background(), hit); err != nil {
				b.Error(err)
			}
		}
	})
}
