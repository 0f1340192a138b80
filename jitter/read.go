package jitter

import (
	"fmt"
	"io"

	"github.com/takt/takt/internal/result"
)

// ErrNotResult is what [ReadResult] returns for JSON of some other kind.
var ErrNotResult = result.ErrNotResult

// ReadResult loads a result that was saved as JSON, by this version or an earlier one.
// It reads r to its end, and accepts at most 256 MB.
//
// Unlike [encoding/json.Unmarshal], it checks what it reads:
//
//   - A figure that is missing is [Unknown]. If it were read as zero, it would pass any limit.
//   - A result whose figures contradict each other, or its verdict, is an error.
//   - A result that leaves out CPUs or deadlines becomes [Incomplete], with a note.
func ReadResult(r io.Reader) (*Result, error) {
	saved, err := result.Decode(r)
	if err != nil {
		return nil, err
	}
	migrated := saved.Sampling == Sampling{}
	if migrated {
		migrate(saved)
	}
	err = result.Check(saved)
	if err == nil {
		err = checkVerdict(saved, migrated)
	}
	if err != nil {
		return nil, fmt.Errorf("the result is damaged: %w", err)
	}
	return saved, nil
}

// checkVerdict judges r again by r's own limits, and returns an error if the saved verdict contradicts
// the new verdict. migrated says that r was saved without the key "sampling".
func checkVerdict(r *Result, migrated bool) error {
	saved := r.Verdict
	r.Judge(result.LimitsOf(r)...)
	switch {
	case r.Verdict == saved:
		return nil
	case migrated && saved == Incomplete && r.Sampling.By != "":
		// Versions without the key "sampling" could judge fewer of another tool's figures. They did not always save why a result was incomplete.
		if r.Verdict == Pass {
			r.Ending = Doubtful
			r.Notes = append(r.Notes, "It was incomplete when an earlier version imported it. Import the tool's own file again.")
			r.Judge(result.LimitsOf(r)...)
		}
		return nil
	case r.Verdict == Incomplete:
		r.Notes = append(r.Notes, fmt.Sprintf("It was saved with the verdict %s, which its figures do not show.", saved))
		return nil
	}
	return fmt.Errorf("its verdict is %s, but its figures and limits give %s", saved, r.Verdict)
}
