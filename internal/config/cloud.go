package config

import (
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Cloud holds the settings of each cloud that is called with a bearer token.
type Cloud struct {
	TokenFile        string    `json:"token_file"`
	Endpoint         string    `json:"endpoint"`
	Interval         *Duration `json:"interval"`
	AuditLogInterval *Duration `json:"audit_log_interval"`
}

// A project's or a subscription's rate limit is shared with its other tools.
func (*Cloud) defaultWriteRate() float64 { return 5 }

func (s *Cloud) complete(c policy.Checker, dir string) {
	s.TokenFile = absolute(dir, s.TokenFile)
	if s.Endpoint != "" {
		checkEndpoint(s.Endpoint, c.At("endpoint"))
	}
	s.Interval = interval(s.Interval, 30*time.Second, c.At("interval"))
	s.AuditLogInterval = interval(s.AuditLogInterval, time.Minute, c.At("audit_log_interval"))
}

func checkEndpoint(endpoint string, c policy.Checker) {
	parsed, _ := url.Parse(endpoint)
	if !isWebURL(endpoint) || strings.TrimSuffix(endpoint, "/") != parsed.Scheme+"://"+parsed.Host {
		c.Fault("must be a scheme and a host alone, such as https://proxy.example.com")
		return
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	if parsed.Scheme == "http" && !address.IsLoopback() && parsed.Hostname() != "localhost" {
		c.Fault("would send the token in the clear; use https, or an address on loopback")
	}
}
