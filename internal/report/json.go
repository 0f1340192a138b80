package report

import (
	"encoding/json"
	"io"

	"github.com/takt/takt/jitter"
)

// JSON writes the result itself.
func JSON(w io.Writer, r *jitter.Result) error {
	e := json.NewEncoder(w)
	e.SetIndent("", " ")
	return e.Encode(r)
}
