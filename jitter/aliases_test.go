package jitter

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/printer"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

const aliasesHeader = `// Code generated from internal/result by "TAKT_UPDATE=1 go test ./jitter -run Golden". DO NOT EDIT.

package jitter

import "github.com/takt/takt/internal/result"
`

// go doc does not follow an alias to its fields and methods. So the comment of each alias lists them.
func TestGoldenAliases(t *testing.T) {
	want := testenv.Must(format.Source(generateAliases()))
	if os.Getenv("TAKT_UPDATE") != "" {
		testenv.Check(t, os.WriteFile("aliases.go", want, 0o644))
	}
	if !bytes.Equal(testenv.Must(os.ReadFile("aliases.go")), want) {
		t.Error("aliases.go is out of date: run TAKT_UPDATE=1 go test ./jitter -run Golden")
	}
}

// An aliasWriter writes aliases.go.
type aliasWriter struct {
	bytes.Buffer
	positions *token.FileSet
}

func generateAliases() []byte {
	w := aliasWriter{positions: token.NewFileSet()}
	var files []*ast.File
	for _, name := range testenv.Must(filepath.Glob("../internal/result/*.go")) {
		files = append(files, testenv.Must(parser.ParseFile(w.positions, name, nil, parser.ParseComments)))
	}
	docs := testenv.Must(doc.NewFromFiles(w.positions, files, "result"))
	w.WriteString(aliasesHeader)
	w.writeConstants(docs.Consts)
	for _, t := range docs.Types {
		w.writeType(t)
		w.writeConstants(t.Consts)
	}
	return w.Bytes()
}

func (w *aliasWriter) writeType(t *doc.Type) {
	w.WriteString("\n")
	w.writeComment("", t.Doc)
	w.writeComment("", "\nIt is defined as:\n\n")
	w.writeComment("\t", w.source(t.Decl))
	if len(t.Methods) > 0 {
		w.writeComment("", "\nIts methods are:\n")
	}
	for _, m := range t.Methods {
		w.WriteString("//\n")
		w.writeComment("\t// ", m.Doc)
		w.writeComment("\t", w.source(m.Decl))
	}
	fmt.Fprintf(w, "type %s = result.%[1]s\n", t.Name)
}

func (w *aliasWriter) writeConstants(groups []*doc.Value) {
	for _, group := range groups {
		w.WriteString("\n")
		w.writeComment("", group.Doc)
		w.WriteString("const (\n")
		for _, spec := range group.Decl.Specs {
			constant := spec.(*ast.ValueSpec)
			w.writeComment("", constant.Doc.Text())
			remark := strings.TrimSpace(constant.Comment.Text())
			if literal, ok := constant.Values[0].(*ast.BasicLit); ok {
				remark = strings.TrimSuffix(literal.Value+": "+remark, ": ")
			}
			fmt.Fprintf(w, "%s %s = result.%[1]s", constant.Names[0].Name, w.source(constant.Type))
			w.writeComment("", remark)
			if remark == "" {
				w.WriteString("\n")
			}
		}
		w.WriteString(")\n")
	}
}

// writeComment writes each line of text as a comment, after prefix.
func (w *aliasWriter) writeComment(prefix, text string) {
	if prefix == "" {
		prefix = " "
	}
	for line := range strings.Lines(text) {
		w.WriteString(strings.TrimSpace("//"+prefix+line) + "\n")
	}
}

// source returns the text of a declaration or an expression, or "" if node is nil.
func (w *aliasWriter) source(node ast.Node) string {
	var text strings.Builder
	if node != nil {
		config := printer.Config{Mode: printer.UseSpaces | printer.TabIndent, Tabwidth: 8}
		_ = config.Fprint(&text, w.positions, node) // a strings.Builder cannot fail
	}
	return text.String()
}
