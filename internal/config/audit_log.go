package config

import (
	"regexp"

	"github.com/scalesync/scalesync/internal/policy"
)

var eksCluster = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,99}$`)

// AuditLog is where a cluster's audit events are: in a file, or in EKS's log group.
type AuditLog struct {
	File       string    `json:"file"`
	EKSCluster string    `json:"eks_cluster"`
	Region     string    `json:"region"`
	Profile    string    `json:"profile"`
	RoleARN    string    `json:"role_arn"`
	Endpoint   string    `json:"endpoint"`
	Interval   *Duration `json:"interval"`
}

// complete takes the cluster's interval for the default.
func (a *AuditLog) complete(c policy.Checker, dir string, fallback *Duration) {
	if (a.File == "") == (a.EKSCluster == "") {
		c.Fault("needs exactly one of file and eks_cluster")
	}
	a.File = absolute(dir, a.File)
	for _, key := range []string{"region", "profile", "role_arn", "endpoint"} {
		if a.File != "" && a.EKSCluster == "" && c.At(key).Node() != nil {
			c.At(key).Fault("has no use without eks_cluster")
		}
	}
	checkPattern(a.EKSCluster, eksCluster, c.At("eks_cluster"), "write the cluster's name, not its ARN or its log group")
	checkRoleARN(a.RoleARN, c.At("role_arn"))
	checkWebURL(a.Endpoint, c.At("endpoint"))
	if a.Interval == nil {
		a.Interval = fallback
	} else {
		checkInterval(*a.Interval, c.At("interval"))
	}
}
