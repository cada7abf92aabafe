package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

const longestTagKey = 128

var (
	accountID = regexp.MustCompile(`^[0-9]{12}$`)
	roleARN   = regexp.MustCompile(`^arn:[a-z-]+:iam::[0-9]{12}:role/.+$`)
)

// AWS is a target's account and region.
type AWS struct {
	Region             string    `json:"region"`
	Profile            string    `json:"profile"`
	RoleARN            string    `json:"role_arn"`
	ExternalID         string    `json:"external_id"`
	AccountID          string    `json:"account_id"`
	GroupNameTag       string    `json:"group_name_tag"`
	Endpoint           string    `json:"endpoint"`
	Interval           *Duration `json:"interval"`
	CloudTrailInterval *Duration `json:"cloudtrail_interval"`
}

// An account's rate limit is small, and shared with cluster-autoscaler.
func (*AWS) defaultWriteRate() float64 { return 5 }

func (*AWS) implicitPlace() string { return "the AWS environment" }

func (a *AWS) complete(c policy.Checker, _ string) {
	checkPattern(a.AccountID, accountID, c.At("account_id"), "write the account's 12 digits")
	checkRoleARN(a.RoleARN, c.At("role_arn"))
	if a.ExternalID != "" && a.RoleARN == "" {
		c.At("external_id").Fault("has no use without role_arn")
	}
	checkWebURL(a.Endpoint, c.At("endpoint"))
	if len([]rune(a.GroupNameTag)) > longestTagKey || strings.TrimSpace(a.GroupNameTag) != a.GroupNameTag {
		c.At("group_name_tag").Fault("must be a tag's key, such as Name: at most %d characters, with no space at its ends", longestTagKey)
	}
	a.Interval = interval(a.Interval, 30*time.Second, c.At("interval"))
	a.CloudTrailInterval = interval(a.CloudTrailInterval, time.Minute, c.At("cloudtrail_interval"))
}

func checkRoleARN(arn string, c policy.Checker) {
	checkPattern(arn, roleARN, c, "write it as arn:aws:iam::111122223333:role/NAME")
}
