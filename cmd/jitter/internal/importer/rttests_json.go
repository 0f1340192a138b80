package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

// isRTTestsJSON reports whether the JSON object in text was written by a program of rt-tests.
func isRTTestsJSON(text []byte) bool {
	return bytes.Contains(text, []byte(`"file_version"`)) && !hasThreadsKey(text)
}

// decodeRTTests decodes text, the JSON that tool wrote, into document. header must point to document's header. It returns text as
// repaired by [repairJSON].
func decodeRTTests(text []byte, tool string, document any, header *rttests.Header) ([]byte, error) {
	if bytes.Count(text, []byte(":")) > maxCells {
		return nil, errTooManyCells
	}
	text = repairJSON(text)
	err := json.NewDecoder(bytes.NewReader(text)).Decode(document)
	if header.FileVersion > 1 { // this comes before other errors: in another version, a key may have another type
		return nil, fmt.Errorf("%s's file version %d is newer than the version 1 that this program reads", tool, header.FileVersion)
	}
	return text, err
}

// repairJSON makes valid JSON of text, which cyclictest wrote. cyclictest does not escape its command line, and writes nan as the
// average of no samples.
func repairJSON(text []byte) (repaired []byte) {
	for line := range bytes.Lines(text) {
		key, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(`": `))
		switch {
		case string(key) == `"cmdline:` && len(value) >= len(`"",`) && !json.Valid(value[:len(value)-len(`,`)]):
			command := value[len(`"`) : len(value)-len(`",`)]
			quoted, _ := json.Marshal(string(command))
			line = fmt.Appendf(nil, "%s\": %s,\n", key, quoted)
		case string(key) == `"avg` && bytes.Contains(value, []byte("nan")):
			line = []byte("\"avg\": 0,\n")
		}
		repaired = append(repaired, line...)
	}
	return repaired
}

// describeRun copies the facts about the run and the machine from d to r. If ending is not empty, it overrides r.Ending.
func describeRun(r *jitter.Result, d rttests.Header, ending jitter.Ending) {
	r.Tool += " " + d.Version
	r.Command = strings.Fields(d.Command)
	r.Machine = map[string]string{"host": d.System.Host, "kernel": d.System.Release, "kernel_build": d.System.Version}
	start, errStart := time.Parse(time.RFC1123Z, d.Start)
	end, errEnd := time.Parse(time.RFC1123Z, d.End)
	if errStart == nil && errEnd == nil && !end.Before(start) {
		r.Start = start.UTC()
		r.Duration = jitter.Nanos(end.Sub(start))
	}
	if d.ReturnCode != 0 {
		r.Ending = jitter.Interrupted
	}
	r.Ending = cmp.Or(ending, r.Ending)
}

// doubtsAboutJSON returns doubts about unknown or missing keys in object, which is JSON from rt-tests. document points to a struct
// with a field for each known key.
func doubtsAboutJSON(object []byte, document any) (d doubts) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(document); err != nil {
		d.add("A key was not understood, and may bear on the verdict: %.120s.", strings.TrimPrefix(err.Error(), "json: unknown field "))
	}
	for _, key := range []string{`"cmdline:"`, `"return_code"`} {
		if !bytes.Contains(object, []byte(key)) {
			d.add("The key %s is missing, so the file cannot show that the run reached its end.", key)
		}
	}
	return d
}
