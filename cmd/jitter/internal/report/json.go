package report

import (
	"encoding/json"
	"io"
)

// JSON writes v, a result or any other report, as indented JSON.
func JSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", " ")
	return e.Encode(v)
}
