//go:build unix

package product_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// writeSelfSignedCertificate writes a new key pair for 127.0.0.1, and returns a client config that trusts it.
func writeSelfSignedCertificate(t *testing.T, dir string) (clientConfig *tls.Config, certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	clientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	clientConfig.RootCAs.AppendCertsFromPEM(certPEM)
	return clientConfig, writeFile(t, dir, "cert.pem", string(certPEM)),
		writeFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestEveryListenerReloadsItsCertificate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	clientConfig, cert, key := writeSelfSignedCertificate(t, dir)
	n := startNode(t, "--tls-cert", cert, "--tls-key", key, "--resp=0", "--grpc=0")
	connect := func(clientConfig *tls.Config) {
		n.client.Transport = &http.Transport{TLSClientConfig: clientConfig, DisableKeepAlives: true}
		n.requireStatus(200, "", "POST /limit", `{"key":"a","limit":9,"window":"1s"}`)

		client := redis.NewClient(&redis.Options{Addr: n.RESP, TLSConfig: clientConfig})
		defer client.Close()
		assert.NoError(t, client.Ping(t.Context()).Err())

		conn, err := grpc.NewClient(n.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(clientConfig)))
		require.NoError(t, err)
		defer conn.Close()
		_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		assert.NoError(t, err)
	}
	connect(clientConfig)
	renewed, _, _ := writeSelfSignedCertificate(t, dir)
	n.waitForLog(`"msg":"reloaded"`)
	connect(renewed)

	probe := []string{"health", "--http", strings.TrimPrefix(n.URL, "https://"), "--tls-cert", cert}
	report, _, err := runCommand(t, probe...)
	require.NoError(t, err)
	assert.JSONEq(t, `{"status":"ok"}`, report)
	n.stopProcess()
	_, _, err = runCommand(t, probe...)
	assert.Error(t, err)
}
