package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// overlays adopts the resources that Kustomize renders.
type overlays struct {
	*adopter
	path string
	// adoptions are all those of the run. done has the rendered ones that succeeded.
	adoptions, done []Adoption

	// These are set by findKustomizations, and readings and appliers by findReadings.
	tree                     source.WorkTree
	files                    draftFS
	tracer                   *manifest.Tracer
	kustomizations, readings []user
	appliers                 []gitops.Applier
	// notCheckedOut is a kustomization that Git has and the work tree lacks, or "".
	notCheckedOut string
	// These cache their results, since no edit adds or moves a file.
	real    func(name string) string
	userOf  func(file string) user
	namedBy func(kustomization string) []string
}

func (o *overlays) close() {
	if o.files.root != nil {
		_ = o.files.root.Close() // it was only read
	}
}

// render is the output of a kustomization.
type render struct {
	content []byte
	roots   []*policy.Node
}

func (o *overlays) render(files draftFS, kustomization string) (render, error) {
	content, err := o.reader.Build(files, kustomization)
	if err != nil {
		return render{}, err
	}
	roots, problem := manifest.Parse(content)
	if problem != nil {
		return render{}, errors.New(problem.Message)
	}
	return render{content, roots}, nil
}

// batch is one target's adoptions into one overlay.
type batch struct {
	*deployment
	// latest is a render of the draft as it stands, and documents are the target's reading of that.
	latest    render
	documents []manifest.Document
}

// job is one adoption of a batch.
type job struct {
	Adoption
	// root and document index the resource in a render, and in the reading of it.
	root, document int
	want           policy.Spec
	edits          []policy.Edit
	layers         []manifest.Layer
	// users has, for each file of the layers, what else an edit of it could change.
	users map[string][]user
}

// adopt takes the adoptions of one target into one overlay.
func (o *overlays) adopt(ctx context.Context, adoptions []Adoption) {
	b, errBatch := o.newBatch(ctx, adoptions[0])
	var jobs []job
	for _, adoption := range adoptions {
		j, err := job{Adoption: adoption}, errBatch
		if err == nil {
			err = b.prepare(&j)
		}
		if err != nil {
			o.refuse(adoption, err)
		} else if len(j.Fields) > 0 {
			jobs = append(jobs, j)
		}
	}
	if before := len(o.done); len(jobs) > 0 {
		b.adopt(ctx, jobs)
		if len(o.done) > before {
			b.warnOfAppliers()
		}
	}
}

func (o *overlays) newBatch(ctx context.Context, first Adoption) (*batch, error) {
	if err := o.findKustomizations(ctx); err != nil {
		return nil, err
	}
	if err := o.findReadings(ctx); err != nil {
		return nil, err
	}
	if o.notCheckedOut != "" {
		return nil, fmt.Errorf("this sparse checkout lacks %s, which may use the same files; run git sparse-checkout disable first", o.notCheckedOut)
	}
	kustomization := o.tree.File(first.Position.File)
	latest, err := o.render(o.files, kustomization)
	if err != nil {
		return nil, err
	}
	return &batch{o.deploymentOf(o.targetNamed(first.ID.Target()), kustomization), latest, o.decode(first.ID, latest.content).Documents}, nil
}

func (b *batch) prepare(j *job) (err error) {
	j.document = slices.IndexFunc(b.documents, func(d manifest.Document) bool { return declares(b.target, d, j.ID) })
	if j.document < 0 {
		return errChanged
	}
	written := mappingAt(b.latest.roots, b.documents[j.document].Position)
	j.root = slices.Index(b.latest.roots, written)
	if j.root < 0 {
		return errors.New("it is rendered inside a list; give it a document of its own")
	}
	j.layers = b.tracer.Layers(b.overlay.file, written)
	j.users = b.otherUsers(j.Adoption, written, manifest.InputsOf(j.layers))
	j.want, j.edits, err = b.editsFor(&j.Adoption, b.documents[j.document], written)
	if twin := slices.IndexFunc(b.done, func(other Adoption) bool { return b.areTwins(j.Adoption, other) }); twin >= 0 {
		j.edits, j.Files = nil, b.done[twin].Files
	}
	return err
}

func declares(t source.Target, document manifest.Document, id policy.ID) bool {
	if document.Platform != t.Platform {
		return false
	}
	if t.Locate == nil {
		return document.Ref.In(t.Name) == id
	}
	ref, err := t.Locate(document.Ref)
	return err == nil && ref.In(t.Name) == id
}

// adopt proves the likeliest edits of many resources with one render, as a render for each would
// take quadratic time. Where that fails it halves the jobs, down to one, which gets a full search.
func (b *batch) adopt(ctx context.Context, jobs []job) {
	if len(jobs) == 1 {
		if err := b.run(ctx, jobs, (*attempt).search); err != nil {
			b.refuse(jobs[0].Adoption, err)
		}
	} else if b.run(ctx, jobs, (*attempt).guess) != nil {
		b.adopt(ctx, jobs[:len(jobs)/2])
		b.adopt(ctx, jobs[len(jobs)/2:])
	}
}

// run makes each edit of the jobs by a method. They reach the draft once all are proved.
func (b *batch) run(ctx context.Context, jobs []job, method func(*attempt, context.Context, *job, manifest.RenderedEdit) error) error {
	t := &attempt{batch: b, edited: draftFS{b.files.root, maps.Clone(b.Draft)}, current: b.latest, guessed: map[int]*policy.Node{}}
	jobs, wants := slices.Clone(jobs), map[int]policy.Spec{}
	for i := range jobs {
		j, document := &jobs[i], b.documents[jobs[i].document]
		for _, edit := range j.edits {
			e := manifest.RenderedEdit{
				Edit: edit, Document: cmp.Or(t.guessed[j.root], t.current.roots[j.root]),
				Schema: document.Format.Schema, ItemKey: document.Platform.Kind(document.Ref.Kind).ItemKey,
			}
			if err := method(t, ctx, j, e); err != nil {
				return err
			}
		}
		if len(j.Files) == 0 {
			return errChanged
		}
		wants[j.document] = j.want
	}
	if err := t.proveGuesses(); err != nil {
		return err
	}
	after := b.decode(jobs[0].ID, t.current.content)
	if err := readsBack(b.documents, after, wants); err != nil {
		return err
	}
	maps.Copy(b.Draft, t.edited.draft)
	b.latest, b.documents = t.current, after.Documents
	for _, j := range jobs {
		b.warnOfAggregators(j)
		b.done = append(b.done, j.Adoption)
		j.Position.File = j.Files[0]
		b.Adopted = append(b.Adopted, j.Adoption)
	}
	return nil
}

func (b *batch) warnOfAggregators(j job) {
	for _, u := range b.aggregators {
		if manifest.MayChange(b.files, u.file, b.latest.roots[j.root]) {
			b.Warnings = append(b.Warnings, fmt.Sprintf("%s: %s builds on its overlay and may change it again; check what that renders before you commit", j.ID, u.name))
		} else if !b.sharesEnvironment(path.Dir(u.file)) {
			b.Warnings = append(b.Warnings, fmt.Sprintf("%s: %s builds on its overlay and gets the new values too; if that is another cluster's, do not commit this", j.ID, u.name))
		}
	}
}
