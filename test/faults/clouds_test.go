//go:build linux

package faults

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestGoogleCloudCannotBeRead(t *testing.T) {
	t.Parallel()
	for says, fault := range map[string]gcpsim.Fault{
		"throttling":           {Kind: gcpsim.Throttle},
		"expired or are wrong": {Kind: gcpsim.Unauthenticated},
		"HTTP 403":             {Kind: gcpsim.AccessDenied},
		"HTTP 50":              {Kind: gcpsim.ServerError, LaterPages: true},
	} {
		t.Run(says, func(t *testing.T) {
			s := newScene(t, e2e.GCP)
			s.Google.SetPageSize(1)
			s.begin()
			fault.Token = e2e.ProgramKey
			s.endure(outage{begin: func() { s.Google.Inject(fault) }, end: s.Google.ClearFaults, says: says})
		})
	}
}

func TestAzureCannotBeRead(t *testing.T) {
	t.Parallel()
	for says, fault := range map[string]azuresim.Fault{
		"HTTP 429":             {Kind: azuresim.Throttle},
		"expired or are wrong": {Kind: azuresim.Unauthenticated},
		"HTTP 403":             {Kind: azuresim.AccessDenied},
		"HTTP 50":              {Kind: azuresim.ServerError, LaterPages: true},
	} {
		t.Run(says, func(t *testing.T) {
			s := newScene(t, e2e.Azure)
			s.Azure.SetPageSize(1)
			s.begin()
			fault.Token = e2e.ProgramKey
			s.endure(outage{begin: func() { s.Azure.Inject(fault) }, end: s.Azure.ClearFaults, says: says})
		})
	}
}

func TestTokenFileIsReadAgainAndNeverShown(t *testing.T) {
	t.Parallel()
	for _, platform := range []*e2e.Platform{e2e.GCP, e2e.Azure} {
		t.Run(platform.Model.Name, func(t *testing.T) {
			s, file := newScene(t, platform), platform.Model.Name+".token"
			s.begin()
			s.endure(outage{
				begin: func() { s.WriteFile(file, `{"accessToken": "hush"}`) },
				end:   func() { s.WriteFile(file, "\uFEFF"+e2e.ProgramKey+"\r\n") },
				says:  "must hold one access token",
			})
			require.Equal(t, strings.Contains(s.daemon.Log.String()+s.Run(0, "audit", "log").Stdout, "hush"), false)
		})
	}
}
