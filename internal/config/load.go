package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

const fileName = "scalesync.yaml"

// defaults has every key that a variable can override, since viper looks for no other.
var defaults = map[string]string{
	"state_dir": "", "listen": "", "allow_sync": "group", "log.level": "", "log.format": "text",
	"source.url": "", "source.ref": "", "source.interval": "30s", "source.timeout": "2m",
	"source.verify.allowed_signers": "", "source.verify.gpg_keys": "", "audit.retention": "0s",
}

// Problems lists every fault of the settings.
type Problems []policy.Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = policy.Plain(problem.String())
	}
	return strings.Join(lines, "\n")
}

// Load reads the named file, or else the first that it finds. A flag overrides
// the key of its name, with hyphens for dots and underscores.
func Load(file string, flags *pflag.FlagSet) (*Settings, error) {
	overrides := overridesOf(file, flags)
	file, root, err := read(cmp.Or(file, os.Getenv("SCALESYNC_CONFIG")))
	if err != nil {
		return nil, err
	}
	// Viper would lose the places of faults, so the file's form is checked first.
	c := policy.NewChecker(root)
	tree := policy.Dig[policy.Spec](Schema.Read(c, policy.Relaxed))
	keepBareKeys(tree, c)
	resolvePaths(tree, filepath.Dir(file))

	v := viper.New()
	v.SetEnvPrefix("SCALESYNC")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	v.AutomaticEnv()
	for key, value := range defaults {
		v.SetDefault(key, value)
		if flag := flagOf(key, flags); flag != nil {
			err = errors.Join(err, v.BindPFlag(key, flag))
		}
	}
	problems := append(placed(c.Problems(), file, nil), checkDurations(v, flags)...)
	inFile := len(c.Problems())
	settings := &Settings{File: file}
	err = errors.Join(err, v.MergeConfigMap(tree), v.UnmarshalExact(settings, func(decoder *mapstructure.DecoderConfig) {
		decoder.TagName, decoder.Squash, decoder.DecodeHook = "json", true, mapstructure.TextUnmarshallerHookFunc()
	}))
	if err != nil {
		return nil, fmt.Errorf("read the settings and SCALESYNC_* variables: %w", err)
	}

	settings.Overrides = overrides
	settings.complete(c)
	problems = append(problems, placed(c.Problems()[inFile:], file, flags)...)
	if len(problems) > 0 {
		slices.SortStableFunc(problems, func(a, b policy.Problem) int { return cmp.Compare(a.Line, b.Line) })
		return nil, problems
	}
	if err := settings.useExtraKindsFlag(flags); err != nil {
		return nil, err
	}
	return settings, nil
}

func flagOf(key string, flags *pflag.FlagSet) *pflag.Flag {
	return flags.Lookup(strings.NewReplacer(".", "-", "_", "-").Replace(key))
}

// overrideOf names the flag or variable that sets a key, or returns "".
func overrideOf(key string, flags *pflag.FlagSet) string {
	if _, overridable := defaults[key]; !overridable {
		return ""
	}
	if flag := flagOf(key, flags); flag != nil && flag.Changed {
		return "--" + flag.Name
	}
	if variable := "SCALESYNC_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_")); os.Getenv(variable) != "" {
		return variable
	}
	return ""
}

func overridesOf(file string, flags *pflag.FlagSet) map[string]string {
	overrides := map[string]string{}
	for key := range defaults {
		if by := overrideOf(key, flags); by != "" {
			overrides[key] = by
		}
	}
	if file != "" {
		overrides["config"] = "--config"
	} else if os.Getenv("SCALESYNC_CONFIG") != "" {
		overrides["config"] = "SCALESYNC_CONFIG"
	}
	return overrides
}

// placed puts each problem in the file or, given the flags, at what overrides its key.
func placed(problems []policy.Problem, file string, flags *pflag.FlagSet) (result Problems) {
	for _, problem := range problems {
		problem.File = file
		if key, _, _ := strings.Cut(problem.Message, " "); flags != nil && overrideOf(key, flags) != "" {
			problem.Position = policy.Position{File: overrideOf(key, flags)}
		}
		result = append(result, problem)
	}
	return result
}

// checkDurations reports each override that is not a duration, and restores its default
// so that the other settings are still checked.
func checkDurations(v *viper.Viper, flags *pflag.FlagSet) Problems {
	c := policy.NewChecker(nil)
	for _, key := range []string{"source.interval", "source.timeout", "audit.retention"} {
		if _, err := policy.ParseDuration(v.GetString(key)); err != nil {
			c.At(key).Fault("cannot be %q: %v", v.GetString(key), err)
			v.Set(key, defaults[key])
		}
	}
	return placed(c.Problems(), "", flags)
}

// read returns the file's name and document. Both are empty if there is none. An
// empty file is a fault: it would turn the daemon on the current context.
func read(named string) (string, *policy.Node, error) {
	candidates := []string{named}
	if named == "" {
		candidates = []string{fileName}
		if dir, err := os.UserConfigDir(); err == nil {
			candidates = append(candidates, filepath.Join(dir, "scalesync", fileName), filepath.Join(dir, fileName))
		}
		candidates = append(candidates, filepath.Join("/etc/scalesync", fileName))
	}
	for _, file := range candidates {
		content, err := manifest.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) && named == "" {
			continue
		} else if err != nil {
			return "", nil, fmt.Errorf("read the settings: %w", err)
		}
		roots, problem := manifest.Parse(content)
		switch {
		case problem != nil:
		case len(roots) == 0:
			problem = &policy.Problem{Message: "holds no settings; fill it in, or write {} to use the defaults"}
		case len(roots) > 1:
			problem = &policy.Problem{Position: policy.Position{Line: roots[1].Line}, Message: "the settings must be one document; merge them"}
		case roots[0].Type != policy.Object:
			problem = &policy.Problem{Position: policy.Position{Line: roots[0].Line}, Message: "the settings must be a mapping, with keys such as source and targets"}
		}
		if problem != nil {
			problem.File = file
			return "", nil, Problems{*problem}
		}
		return file, roots[0], nil
	}
	return "", nil, nil
}

// keepBareKeys reads a platform's key with no value as that platform with its defaults.
func keepBareKeys(tree policy.Spec, c policy.Checker) {
	for i, item := range policy.Dig[[]any](tree, "targets") {
		for _, platform := range Platforms() {
			if target := policy.Dig[policy.Spec](item); c.At("targets").Item(i).At(platform).Node() != nil && target[platform] == nil {
				target[platform] = policy.Spec{}
			}
		}
	}
}
