// Prints, as JSON, what go/types says about each call under a folder. Run it with `go run`.
// The standard library is read from source. Other modules are absent, so calls into them have no answer.
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

type site struct {
	Path      string  `json:"path"`
	FirstLine int     `json:"first_line"`
	Line      int     `json:"line"`
	Name      string  `json:"name"`
	Targets   [][]any `json:"targets"`
	IsKnown   bool    `json:"is_known"`
	IsWanted  bool    `json:"is_wanted"`
}

var (
	root     = os.Args[1]
	fileSet  = token.NewFileSet()
	standard = importer.ForCompiler(fileSet, "source", nil)
	folders  = map[string]string{} // by import path
	checked  = map[string]*types.Package{}
)

type project struct{}

func (project) Import(name string) (*types.Package, error) {
	if folder, isOurs := folders[name]; isOurs {
		if checked[name] == nil {
			found, _ := build.ImportDir(folder, 0)
			checked[name], _, _ = check(name, folder, found.GoFiles)
		}
		return checked[name], nil
	}
	if strings.Contains(strings.Split(name, "/")[0], ".") {
		return nil, os.ErrNotExist
	}
	return standard.Import(name)
}

func check(name, folder string, names []string) (*types.Package, []*ast.File, *types.Info) {
	var files []*ast.File
	for _, each := range names {
		if file, err := parser.ParseFile(fileSet, filepath.Join(folder, each), nil, 0); err == nil {
			files = append(files, file)
		}
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: project{}, Error: func(error) {}}
	result, _ := config.Check(name, fileSet, files, info)
	return result, files, info
}

func calledName(callee ast.Expr) *ast.Ident {
	switch each := ast.Unparen(callee).(type) {
	case *ast.Ident:
		return each
	case *ast.SelectorExpr:
		return each.Sel
	case *ast.StarExpr:
		return calledName(each.X)
	case *ast.IndexExpr:
		return calledName(each.X)
	case *ast.IndexListExpr:
		return calledName(each.X)
	}
	return nil
}

func place(position token.Pos) (string, int, bool) {
	at := fileSet.Position(position)
	inner, isOurs := strings.CutPrefix(at.Filename, root+"/")
	return inner, at.Line, isOurs
}

func describe(call *ast.CallExpr, name *ast.Ident, object types.Object) site {
	file, line, _ := place(name.Pos())
	_, firstLine, _ := place(call.Pos())
	found := site{file, firstLine, line, name.Name, [][]any{}, false, false}
	if object != nil {
		// What a variable or a field holds is beyond go/types.
		_, isVariable := object.(*types.Var)
		_, isFunction := object.(*types.Func)
		target, targetLine, isOurs := place(object.Pos())
		found.IsKnown, found.IsWanted = !isVariable, isFunction && isOurs
		if isOurs {
			found.Targets = append(found.Targets, []any{target, targetLine, object.Name()})
		}
	}
	return found
}

func main() {
	build.Default.CgoEnabled = false
	names := map[string]string{} // by folder
	filepath.WalkDir(root, func(folder string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() {
			names[folder] = path.Join(names[filepath.Dir(folder)], entry.Name())
			manifest, _ := os.ReadFile(filepath.Join(folder, "go.mod"))
			if module := regexp.MustCompile(`(?m)^module (\S+)`).FindSubmatch(manifest); module != nil {
				names[folder] = string(module[1])
			}
			folders[names[folder]] = folder
		}
		return nil
	})
	sites := []site{}
	for name, folder := range folders {
		found, _ := build.ImportDir(folder, 0)
		for _, group := range [][]string{append(found.GoFiles, found.TestGoFiles...), found.XTestGoFiles} {
			_, files, info := check(name+"_test", folder, group)
			for _, file := range files {
				for node := range ast.Preorder(file) {
					if call, isCall := node.(*ast.CallExpr); isCall && calledName(call.Fun) != nil {
						name := calledName(call.Fun)
						sites = append(sites, describe(call, name, info.Uses[name]))
					}
				}
			}
		}
	}
	json.NewEncoder(os.Stdout).Encode(sites)
}
