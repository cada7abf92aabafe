package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// standInKey marks a Secret whose generator was not given its files.
const standInKey = "scalesync-stand-in"

// nameHash matches the suffix that Kustomize makes from a generated resource's content.
var nameHash = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// build renders without the files of secret generators, which are often in Git only
// encrypted. It reads them only where the result may depend on them. If that fails, it returns
// the first result with the hashes in it that are not the real ones.
func (r *Reader) build(disk *confined, file string) (resources []resource, secretHashes []string, err error) {
	resources, err = disk.run(file)
	if r.ctx.Err() != nil || !disk.hidSecrets || disk.refusal != nil {
		return resources, nil, err
	}
	for _, resource := range resources {
		if hash := nameHash.FindString(resource.name); hash != "" && resource.kind == "Secret" && resource.holdsAny([]string{standInKey}) {
			secretHashes = append(secretHashes, hash)
		}
	}
	depends := func(resource resource) bool {
		return r.formatOf(resource.kind) != nil && resource.holdsAny(secretHashes)
	}
	if err == nil && !slices.ContainsFunc(resources, depends) {
		return resources, nil, nil
	}
	whole := confine(r.ctx, disk.fsys, disk.plan)
	whole.withSecrets = true
	exact, exactErr := whole.run(file)
	if r.ctx.Err() != nil {
		return nil, nil, exactErr
	}
	disk.failure = whole.failure
	// Where both fail, a secret's missing file must not hide another cause.
	if err == nil || exactErr == nil || strings.Contains(err.Error(), "replacement source Secret") {
		maps.Copy(disk.inputs, whole.inputs)
	}
	if exactErr == nil {
		return exact, nil, nil
	}
	return resources, secretHashes, err
}

func (r resource) holdsAny(texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(r.content, []byte(text)) })
}

// withStandInSecrets returns a kustomization whose secret generators read no file. It returns
// nil if there are none, or the file has a fault, which is for Kustomize to report.
func withStandInSecrets(content []byte) []byte {
	var fields map[string]json.RawMessage
	var generators []types.SecretArgs
	const field = "secretGenerator"
	if !bytes.Contains(content, []byte(field)) || new(types.Kustomization).Unmarshal(content) != nil ||
		yaml.Unmarshal(content, &fields) != nil || json.Unmarshal(fields[field], &generators) != nil || len(generators) == 0 {
		return nil
	}
	for i, generator := range generators {
		generators[i].KvPairSources = types.KvPairSources{LiteralSources: append(generator.LiteralSources, standInKey+"=none")}
	}
	fields[field], _ = json.Marshal(generators) // both came from JSON
	content, _ = json.Marshal(fields)
	return content
}
