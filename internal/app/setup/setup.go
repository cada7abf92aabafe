// Package setup guesses a first settings file from a repository and a kubeconfig. It
// contacts nothing.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app/export"
	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Settings is what was guessed.
type Settings struct {
	URL     string    `json:"source_url"`
	Targets []*Target `json:"targets"`
	// Guesses are sentences for the user to check. Faults must be mended before a diff.
	Guesses []string `json:"guesses"`
	Faults  []string `json:"faults"`
	// NeedsImport is set where the repository has no autoscaler yet.
	NeedsImport bool `json:"needs_import"`
}

// Target is one guessed target.
type Target struct {
	Name     string   `json:"name"`
	Platform string   `json:"platform"`
	Paths    []string `json:"paths"`
	Exclude  []string `json:"exclude,omitempty"`
	// Documents counts the valid ones that it reads.
	Documents  int      `json:"documents"`
	ExtraKinds []string `json:"extra_kinds,omitempty"`
	Context    string   `json:"context,omitempty"`
	// Disabled is set where nothing says which cluster or account it is for. It is commented out.
	Disabled bool `json:"disabled,omitempty"`

	// environment is its own, among all the platform's environments.
	environment  source.Environment
	environments []source.Environment
	namespace    string
	// whyExcluded has the reason for each of Exclude.
	whyExcluded []string
	substitute  manifest.Variables
	// variables are all that its documents use.
	variables       []string
	guesses, faults []string
}

// Guess looks at the work tree at root.
func Guess(ctx context.Context, root string, reader *manifest.Reader, platforms []*policy.Platform) (*Settings, error) {
	disk, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = disk.Close() }() // it was only read
	checkout := git.OpenCheckout(root)
	if err := checkout.CheckOwner(ctx); err != nil {
		return nil, err
	}
	repo := repository{files: disk.FS(), reader: reader.Until(ctx), deployment: deployment{gitops.Find(disk.FS())}, ignored: checkout.Ignored(ctx)}
	all, nested, err := repo.readAll()
	if err != nil {
		return nil, err
	}
	settings := &Settings{Faults: []string{}}
	settings.guessSource(root, checkout.RemoteURL(ctx))
	for _, platform := range platforms {
		targets := targetsOf(platform, settings.layoutOf(repo, platform, all.With(platform.OptInKinds()), nested))
		for _, t := range targets {
			if err := cmp.Or(ctx.Err(), repo.refine(t, platform)); err != nil {
				return nil, err
			}
		}
		settings.add(platform, targets)
	}
	if len(settings.Targets) == 0 {
		settings.NeedsImport = true
		settings.guess("No autoscaler was found in the repository, so the target reads the new folder %s.", importFolder)
		settings.add(kube.Platform, []*Target{{Name: kube.Platform.Name, Platform: kube.Platform.Name, Paths: []string{importFolder}}})
	}
	var charts []string
	for _, unread := range all.Unread {
		if manifest.IsChart(repo.files, unread.File) {
			charts = append(charts, unread.File)
		}
	}
	if len(charts) > 0 {
		settings.guess("Autoscalers in Helm charts are not read: %s. scalesync import takes them from the cluster.", manifest.SomeOf(charts, 8, ", "))
	}
	if i := slices.IndexFunc(all.Documents, func(d manifest.Document) bool { return d.Platform == policy.CalendarPlatform }); i >= 0 {
		settings.guess("%s has a window or a freeze. Set calendar to its folder, and give the targets the names that it uses.", all.Documents[i].File)
	}
	return settings, nil
}

// importFolder is where a repository with no autoscaler gets its first.
const importFolder = "scaling"

func (s *Settings) guess(format string, args ...any) {
	s.Guesses = append(s.Guesses, fmt.Sprintf(format, args...))
}

func (s *Settings) guessSource(root, remote string) {
	s.URL = cmp.Or(git.Redact(remote), ".")
	if _, err := os.Lstat(filepath.Join(root, ".git")); err != nil {
		s.guess("This folder is not a Git repository. diff . works as it is; before run, set source.url.")
	} else if remote == "" {
		s.guess("The repository has no remote, so the daemon reads the commits of this folder.")
	} else {
		s.guess("The daemon reads the default branch of %s.", s.URL)
	}
}

var notInName = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9._-]+`)

// layoutOf returns where a platform's documents are, less those that seem not to be applied. If
// that goes for all, they stay.
func (s *Settings) layoutOf(repo repository, platform *policy.Platform, set manifest.Set, nested []string) *source.Layout {
	whole, applied := source.NewLayout(), source.NewLayout()
	whole.Nested, applied.Nested = nested, nested
	var leftOut []string
	add := func(file string, inputs []string, refs ...policy.Ref) {
		whole.Add(file, inputs, refs...)
		if member := source.PathOf(file); repo.leftOut(member) == "" {
			applied.Add(file, inputs, refs...)
		} else if !slices.Contains(leftOut, member) {
			leftOut = append(leftOut, member)
		}
	}
	for _, document := range set.Documents {
		if document.Platform != platform {
			continue
		}
		add(document.File, document.Inputs, document.Ref)
		// With no settings, import writes below the platform's name, in folders for namespaces and the like.
		if folder, found := strings.CutSuffix(document.File, "/"+export.FileOf(document.Ref)); found && path.Base(folder) == platform.Name {
			whole.GroupUnder(folder, document.File)
			applied.GroupUnder(folder, document.File)
		}
	}
	for _, faulty := range set.Faulty {
		if slices.Contains(platform.Formats, faulty.Format) {
			add(faulty.File, faulty.Inputs)
		}
	}
	if len(leftOut) == 0 || len(applied.Environments()) == 0 {
		return whole
	}
	s.guess("No target reads %s, as folders of such names are seldom applied as they are.", manifest.SomeOf(leftOut, 8, ", "))
	return applied
}

// targetsOf returns a target for each environment.
func targetsOf(platform *policy.Platform, layout *source.Layout) (targets []*Target) {
	environments := layout.Environments()
	for _, e := range environments {
		name := strings.Trim(notInName.ReplaceAllString(e.Name, "-"), "-")
		if name == "" || platform != kube.Platform {
			name = strings.TrimSuffix(platform.Name+"-"+name, "-")
		}
		targets = append(targets, &Target{Name: fmt.Sprintf("%.50s", name), Platform: platform.Name, Paths: e.Paths, environment: e, environments: environments})
	}
	return targets
}

// add takes in a platform's targets, once it is known where each one is.
func (s *Settings) add(platform *policy.Platform, targets []*Target) {
	if len(targets) == 0 {
		return
	}
	if platform == kube.Platform {
		namespaces, current, err := kube.Contexts()
		if err != nil {
			s.guess("No context is set, as the kubeconfig has an error: %v.", err)
		}
		assignContexts(targets, namespaces, current)
	} else {
		targets[0].guess("takes its account and credentials from the environment. Pin them under %s before you enforce.", platform.Name)
		for _, t := range targets[1:] {
			t.Disabled = true
		}
	}
	for _, t := range targets {
		for slices.ContainsFunc(s.Targets, func(other *Target) bool { return other.Name == t.Name }) {
			t.Name += "-2"
		}
		s.Targets = append(s.Targets, t)
		if t.Disabled {
			s.guess("Target %s is commented out, as nothing says which cluster or account it is for.", t.Name)
			continue
		}
		s.guess("Target %s reads %s. Valid documents there: %d.", t.Name, strings.Join(t.Paths, ", "), t.Documents)
		for _, guess := range t.guesses {
			s.guess("Target %s %s", t.Name, guess)
		}
		for _, fault := range t.faults {
			if !slices.Contains(s.Faults, fault) {
				s.Faults = append(s.Faults, fault)
			}
		}
	}
}

// guess notes a sentence that starts with the target's name.
func (t *Target) guess(format string, args ...any) {
	t.guesses = append(t.guesses, fmt.Sprintf(format, args...))
}
