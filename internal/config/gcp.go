package config

import (
	"regexp"

	"github.com/scalesync/scalesync/internal/policy"
)

var projectID = regexp.MustCompile(`^([a-z0-9.-]+:)?[a-z][-a-z0-9]{4,28}[a-z0-9]$`)

// GCP is a target's Google Cloud project.
type GCP struct {
	Project         string `json:"project"`
	CredentialsFile string `json:"credentials_file"`
	Cloud
}

func (*GCP) implicitPlace() string { return "Google's default credentials" }

func (g *GCP) complete(c policy.Checker, dir string) {
	checkPattern(g.Project, projectID, c.At("project"), "write the project's ID, such as shop-prod, and not its name or number")
	if g.CredentialsFile != "" && g.TokenFile != "" {
		c.At("credentials_file").Fault("has no use beside token_file; keep one")
	}
	g.CredentialsFile = absolute(dir, g.CredentialsFile)
	g.Cloud.complete(c, dir)
}
