package export

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

const extension = ".yaml"

var unsafeInName = regexp.MustCompile(`^\.+|[^a-z0-9._-]+`)

// FileOf returns a resource's place below its target's folder, such as
// shop/hpa-web.yaml, with a folder for each segment before the name. No two
// resources share one, on any file system.
func FileOf(ref policy.Ref) string {
	segments := ref.Segments()
	folder := safeName(segments[0])
	if len(segments) == 1 {
		return path.Join(folder, ref.Kind+extension)
	}
	for _, segment := range segments[1 : len(segments)-1] {
		// These folders stand beside files, and must not take the name of one.
		if strings.HasSuffix(segment, extension) {
			folder = path.Join(folder, nameWithDigest(segment))
		} else {
			folder = path.Join(folder, safeName(segment))
		}
	}
	return path.Join(folder, ref.Kind+"-"+safeName(ref.Name)+extension)
}

// safeName adds a digest to a name that it had to alter.
func safeName(name string) string {
	if sanitise(name) == name && !manifest.IsKustomization(name) {
		return name
	}
	return nameWithDigest(name)
}

func nameWithDigest(name string) string {
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", strings.TrimLeft(sanitise(name), "-"), digest[:3])
}

func sanitise(name string) string {
	const longest = 200
	safe := unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	return safe[:min(len(safe), longest)]
}
