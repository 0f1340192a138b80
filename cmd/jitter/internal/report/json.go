package report

import (
	"encoding/json"
	"io"
)

// JSON writes a result, or any other report, itself.
func JSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", " ")
	return e.Encode(v)
}
