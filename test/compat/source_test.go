package compat

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/scalesync/scalesync/"

// sourcePackage is one of our packages, type-checked from its source.
type sourcePackage struct {
	*types.Package
	files []*ast.File
	info  *types.Info
}

// shortPath returns a package's path, without the module's if it is ours.
func shortPath(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

// sourceImporter gives our packages as they were checked, and others as compiled.
type sourceImporter struct {
	checked  map[string]*types.Package
	compiled types.Importer
}

func (i sourceImporter) Import(path string) (*types.Package, error) {
	if p := i.checked[path]; p != nil {
		return p, nil
	}
	return i.compiled.Import(path)
}

// packages returns those of ours that the program is built from.
func (b build) packages(t *testing.T) (packages []sourcePackage) {
	t.Helper()
	list := exec.Command("go", "-C", string(b), "list", "-buildvcs=false", "-deps", "-export", "-json=ImportPath,Dir,GoFiles,Export", "./cmd/scalesync")
	exports, positions := map[string]string{}, token.NewFileSet()
	imports := sourceImporter{
		checked:  map[string]*types.Package{},
		compiled: importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }),
	}
	// go list gives each package after those that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(output(t, list))); decoder.More(); {
		var listed struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
		}
		must(t, decoder.Decode(&listed))
		exports[listed.ImportPath] = listed.Export
		if !strings.HasPrefix(listed.ImportPath, module) {
			continue
		}
		p := sourcePackage{info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}, Instances: map[*ast.Ident]types.Instance{},
		}}
		for _, name := range listed.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(listed.Dir, name), nil, 0)
			must(t, err)
			p.files = append(p.files, file)
		}
		var err error
		p.Package, err = (&types.Config{Importer: imports}).Check(listed.ImportPath, positions, p.files, p.info)
		must(t, err)
		imports.checked[listed.ImportPath] = p.Package
		packages = append(packages, p)
	}
	return packages
}
