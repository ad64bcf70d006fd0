package valkey

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

func TestParseURL(t *testing.T) {
	for url, expected := range map[string]settings{
		"redis://db":                  {addrs: []string{"db:6379"}},
		"VALKEY://[::1]/3":            {addrs: []string{"[::1]:6379"}, db: 3},
		"redis://amy:p%2Fw@db:1/":     {addrs: []string{"db:1"}, login: login{"amy", "p/w"}},
		"redis://:p@w@db":             {addrs: []string{"db:6379"}, login: login{"", "p@w"}},
		"redis://pw@db":               {addrs: []string{"db:6379"}, login: login{"", "pw"}},
		"redis://a:1?addr=b&addr=c:3": {addrs: []string{"a:1", "b:6379", "c:3"}},
		"redis://a?addr=b&master_set=main&sentinel_password=s": {
			addrs: []string{"a:26379", "b:26379"}, masterSet: "main", sentinelLogin: login{"", "s"},
		},
	} {
		expected.timeout, expected.requiredReplicas = time.Second, automaticReplicas
		actual, err := parseURL(url)
		require.NoError(t, err, url)
		assert.Equal(t, expected, *actual, url)
	}
}

func TestBadURLsNameTheCauseButNoPassword(t *testing.T) {
	for url, cause := range map[string]string{
		"db:6379":                              "expected redis://",
		"redis://":                             "expected redis://",
		"redis://:secret/secret@db":            "percent-encoded",
		"redis://u:12/secret@db":               "percent-encoded",
		"redis://u:12?secret@db":               "percent-encoded",
		"redis://u:12#secret@db":               "percent-encoded",
		"redis://u:secret%zz@db":               "percent-encoded",
		"http://:secret@db":                    "scheme",
		"redis://:secret@db/first":             "database number",
		"redis://:secret@a,b":                  "addr=",
		"redis://:secret@db?timeout=5":         "timeout: must be a duration",
		"redis://:secret@db?replicas=-1":       "replicas: must be",
		"redis://:secret@db?master_set=":       "master_set: requires a value",
		"redis://db?password=secret":           "password: unknown option",
		"redis://db?sentinel_password=secret%": "percent-encoded",
		"redis://h?sentinel_password=a&secret": "write an & in a password as %26",
		"redis://:secret@db?tls_ca=ca.pem":     "requires the scheme rediss://",
		"rediss://:secret@db?tls_ca=url.go":    "no PEM certificate",
		"rediss://:secret@db?tls_key=k.pem":    "must be set together",
	} {
		_, err := parseURL(url)
		require.ErrorContains(t, err, cause, url)
		assert.NotContains(t, err.Error(), "secret", url)
	}
}

func TestAnnouncedIPAddressIsVerifiedAgainstURLHost(t *testing.T) {
	s, err := parseURL("rediss://db.example")
	require.NoError(t, err)
	assert.Equal(t, "db.example", s.getTLSConfig("10.0.0.1:6379").ServerName)
	assert.Equal(t, "shard.example", s.getTLSConfig("shard.example:6379").ServerName)
}

func FuzzParseURL(f *testing.F) {
	f.Add("rediss://u:p@[::1]:1/2?addr=b&timeout=1s&replicas=2&master_set=m")
	f.Fuzz(func(t *testing.T, url string) {
		if strings.Contains(url, "tls") {
			t.Skip("would read files")
		}
		s, err := parseURL(url)
		if err != nil {
			return
		}
		for _, addr := range s.addrs {
			_, _, err := net.SplitHostPort(addr)
			assert.NoError(t, err)
		}
	})
}

func TestSlotsMatchTheServers(t *testing.T) {
	server := testbed.StartValkey(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testbed.ReservePort(t)))
	for _, key := range []string{"", "123456789", "a{b}c", "{}a{b}", "{{a}}", "a{b", "}{a}", "\xff\x00é"} {
		assert.Equal(t, server.Do(t, "CLUSTER", "KEYSLOT", key), strconv.Itoa(computeSlot(key)), key)
	}
	for slot := range slotCount {
		require.Equal(t, slot, computeSlot(getFenceKey(slot)))
	}
}
