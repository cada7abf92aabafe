package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/scalesync/scalesync/internal/policy"
)

// mountPoint is where Kustomize sees the repository. Were it the root, a path
// that climbs out would silently land inside again.
const mountPoint = "/repository"

// confined is the file system that Kustomize sees: the repository and nothing
// else, with every file checked before Kustomize acts on it. The embedded one
// stays empty; it answers the calls that a render does not make.
type confined struct {
	filesys.FileSystem
	fsys   fs.FS
	ctx    context.Context
	plan   *plan
	inputs map[string]string
	// vetted has the documents of the files that were parsed to check them.
	vetted map[string][]*policy.Node
	// refusal is the first thing that we would not let Kustomize read, and
	// failure the first file that fsys could not give.
	refusal *policy.Problem
	failure error
	// The limits on aliases are for the whole render, which holds all its files at once.
	aliased, aliasedText int
	// withSecrets has secret generators read their files. Without it, hidSecrets is set
	// once one has got a stand-in.
	withSecrets, hidSecrets bool
	warnings                renderWarnings
}

// confine takes a nil plan for a full render.
func confine(ctx context.Context, fsys fs.FS, plan *plan) *confined {
	return &confined{FileSystem: filesys.MakeFsInMemory(), fsys: fsys, ctx: ctx, plan: plan, inputs: map[string]string{}, vetted: map[string][]*policy.Node{}}
}

func (c *confined) stat(name string) (inside string, info fs.FileInfo, err error) {
	if !IsKustomization(name) {
		c.warnings.unmute()
	}
	if err := c.ctx.Err(); err != nil {
		return "", nil, err
	}
	rest, mounted := strings.CutPrefix(path.Clean(name)+"/", mountPoint+"/")
	if !mounted {
		return "", nil, errors.New("the path leads outside the repository")
	}
	inside = path.Clean(rest)
	c.inputs[inside] = contentID(c.fsys, inside)
	info, err = fs.Stat(c.fsys, inside)
	return inside, info, err
}

func (c *confined) Exists(name string) bool {
	_, _, err := c.stat(name)
	return err == nil
}

func (c *confined) IsDir(name string) bool {
	_, info, err := c.stat(name)
	return err == nil && info.IsDir()
}

func (c *confined) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	_, info, err := c.stat(name)
	if err != nil {
		return "", "", err
	}
	name = path.Clean(name)
	if info.IsDir() {
		return filesys.ConfirmedDir(name), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}

func (c *confined) ReadFile(name string) ([]byte, error) {
	file, info, err := c.stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", file)
	}
	content, err := c.content(file)
	if err != nil {
		return nil, err
	}
	if problem := c.vet(file, content); problem != nil {
		problem.File = file
		if c.refusal == nil {
			c.refusal = problem
		}
		return nil, errors.New(problem.Message)
	}
	if !IsKustomization(file) {
		return content, nil
	}
	c.warnings.noteDeprecated(c.ctx, file, c.vetted[file])
	if hidden := withStandInSecrets(content); hidden != nil && !c.withSecrets {
		content, c.hidSecrets = hidden, true
	}
	return content, nil
}

// content returns as much of a file as the plan lets Kustomize have.
func (c *confined) content(file string) ([]byte, error) {
	var part excerpt
	if c.plan != nil {
		part = c.plan.excerpts[file]
	}
	if part.survey != nil && part.isEmpty() {
		return nil, nil
	}
	content, err := readWithinLimit(c.fsys, file)
	if err != nil && !errors.Is(err, errTooLarge) {
		c.failure = err
	}
	if err != nil || part.survey == nil {
		return content, err
	}
	return part.of(content)
}

// documentsIn is like the function of that name, and parses no file again.
func (c *confined) documentsIn(file string) []*policy.Node {
	if roots, known := c.vetted[file]; known {
		return roots
	}
	return documentsIn(c.fsys, file)
}
