// Package config reads the settings from a file, the environment and flags.
package config

import (
	"reflect"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Settings are the checked settings, with defaults filled in and paths absolute.
type Settings struct {
	// File is the settings file that was read, or "" if there is none.
	File     string `json:"-"`
	StateDir string `json:"state_dir"`
	Listen   string `json:"listen"`
	// AllowSync is "owner" or "group": who may have the daemon write.
	AllowSync string    `json:"allow_sync"`
	Log       Log       `json:"log"`
	Source    Source    `json:"source"`
	Audit     Audit     `json:"audit"`
	Notify    []Webhook `json:"notify"`
	// Calendar is a folder of the repository whose windows and freezes every target reads.
	Calendar string        `json:"calendar"`
	Rules    []policy.Rule `json:"rules"`
	Targets  []Target      `json:"targets"`
	// Overrides names, by key, the flag or variable that set it. The key "config"
	// is there if the file was named.
	Overrides map[string]string `json:"-"`
}

// Log says how the structured log is written.
type Log struct {
	Level  string `json:"level"`
	Format string `json:"format"`
}

// Source is the Git repository.
type Source struct {
	URL      string   `json:"url"`
	Ref      string   `json:"ref"`
	Interval Duration `json:"interval"`
	Timeout  Duration `json:"timeout"`
	Verify   Verify   `json:"verify"`
}

// Verify names the files with the keys that commits must be signed by.
type Verify struct {
	AllowedSigners string `json:"allowed_signers"`
	GPGKeys        string `json:"gpg_keys"`
}

// Audit holds the settings of the audit log.
type Audit struct {
	Retention Duration `json:"retention"`
}

// Target is one cluster, account and region, project or subscription. Its pointers to numbers are
// nil only until defaults are filled in.
type Target struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Paths, if set, are globs from the repository's root, and Path is ".".
	Paths   []string `json:"paths"`
	Exclude []string `json:"exclude"`
	// Substitute is nil unless the target has asked for substitution.
	Substitute manifest.Variables `json:"substitute"`
	Mode       string             `json:"mode"`
	Grace      *Duration          `json:"grace"`
	Prune      bool               `json:"prune"`
	PruneLimit *int               `json:"prune_limit"`
	WriteRate  *float64           `json:"write_rate"`
	Settle     *Duration          `json:"settle"`
	Kubernetes *Kubernetes        `json:"kubernetes"`
	AWS        *AWS               `json:"aws"`
	GCP        *GCP               `json:"gcp"`
	Azure      *Azure             `json:"azure"`
	// Implicit is set on the targets that stand in where the settings have none.
	Implicit bool `json:"-"`
}

// Duration is a length of time that is written with its unit.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = policy.ParseDuration(string(text))
	return err
}

// Schema is the form of the settings file.
var Schema = policy.SchemaOf[Settings](policy.Leaves{
	reflect.TypeFor[Duration](): {Type: policy.Text, Parse: func(text string) (string, error) {
		_, err := policy.ParseDuration(text)
		return text, err
	}},
})
