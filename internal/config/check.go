package config

import (
	"cmp"
	"io/fs"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

var targetName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// complete fills in defaults, and reports what is wrong.
func (s *Settings) complete(c policy.Checker) {
	s.StateDir = absolute(".", cmp.Or(s.StateDir, defaultStateDir()))
	if isLocal(s.Source.URL) {
		s.Source.URL = absolute(".", s.Source.URL)
	}
	s.Source.Verify.AllowedSigners = absolute(".", s.Source.Verify.AllowedSigners)
	s.Source.Verify.GPGKeys = absolute(".", s.Source.Verify.GPGKeys)
	if s.Listen != "" && !isAddress(s.Listen) {
		c.At("listen").Fault("cannot be %q; write an address and a port, such as 127.0.0.1:9464", s.Listen)
	}
	c.At("allow_sync").OneOf(s.AllowSync, "owner", "group")
	if s.Log.Level != "" {
		c.At("log", "level").OneOf(s.Log.Level, "debug", "info", "warn", "error")
	}
	c.At("log", "format").OneOf(s.Log.Format, "text", "json")
	checkInterval(s.Source.Interval, c.At("source", "interval"))
	checkInterval(s.Source.Timeout, c.At("source", "timeout"))
	if at := c.At("source", "verify"); at.Node() != nil && s.Source.Verify == (Verify{}) {
		at.Fault("lists no keys, so it would check nothing; set allowed_signers or gpg_keys")
	}
	if s.Audit.Retention.Duration != 0 {
		checkInterval(s.Audit.Retention, c.At("audit", "retention"))
	}
	if s.Calendar != "" {
		s.Calendar = path.Clean(s.Calendar)
		if !fs.ValidPath(s.Calendar) {
			c.At("calendar").Fault("cannot be %q; write a folder inside the repository, such as calendar", s.Calendar)
		}
	}
	for i := range s.Notify {
		s.Notify[i].complete(c.At("notify").Item(i))
	}

	if len(s.Targets) == 0 {
		var places []string
		s.Targets, places = implicitTargets()
		if at := c.At("targets"); at.Node() != nil {
			at.Fault("is empty; list a target, or remove it to use %s", enumerate(places))
		}
	}
	for i := range s.Targets {
		t, c := &s.Targets[i], c.At("targets").Item(i)
		t.complete(c, filepath.Dir(s.File))
		if t.Name != "" && slices.ContainsFunc(s.Targets[:i], func(other Target) bool { return other.Name == t.Name }) {
			c.At("name").Fault("is %q a second time; give each target its own", t.Name)
		}
	}
	s.checkRules(c.At("rules"))
}

// interval returns a setting that must be at least a second, or its default.
func interval(set *Duration, fallback time.Duration, c policy.Checker) *Duration {
	set = cmp.Or(set, &Duration{fallback})
	checkInterval(*set, c)
	return set
}

func checkInterval(set Duration, c policy.Checker) {
	if set.Duration < time.Second {
		c.Fault("is %s; it must be at least 1s", set.Duration)
	}
}

// checkPattern reports a value that is set and does not fit the pattern.
func checkPattern(value string, pattern *regexp.Regexp, c policy.Checker, hint string) {
	if value != "" && !pattern.MatchString(value) {
		c.Fault("cannot be %q; %s", value, hint)
	}
}

func isAddress(text string) bool {
	_, port, splitErr := net.SplitHostPort(text)
	_, err := strconv.ParseUint(port, 10, 16)
	return splitErr == nil && err == nil
}

// checkWebURL never repeats the URL, which may hold a secret.
func checkWebURL(text string, c policy.Checker) {
	if text != "" && !isWebURL(text) {
		c.Fault("must be an http or https URL")
	}
}

func isWebURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

func (t *Target) complete(c policy.Checker, dir string) {
	c.At("name").Require(t.Name != "")
	checkPattern(t.Name, targetName, c.At("name"), "use letters, digits, dots, hyphens and underscores")
	t.completeFiles(c)
	t.Mode = cmp.Or(t.Mode, "observe")
	c.At("mode").OneOf(t.Mode, "observe", "enforce")
	t.Grace = cmp.Or(t.Grace, &Duration{time.Hour})
	t.Settle = interval(t.Settle, 10*time.Second, c.At("settle"))
	t.PruneLimit = cmp.Or(t.PruneLimit, new(10))
	c.At("prune_limit").AtLeast(float64(*t.PruneLimit), 0)
	if t.WriteRate != nil && *t.WriteRate <= 0 {
		c.At("write_rate").Fault("is %v; it must be above zero", *t.WriteRate)
	}

	name, platform := t.platform()
	if platform == nil {
		c.Fault("needs exactly one of %s", enumerate(Platforms()))
		return
	}
	t.WriteRate = cmp.Or(t.WriteRate, new(platform.defaultWriteRate()))
	platform.complete(c.At(name), dir)
}
