package jitter_test

import (
	"fmt"
	"log"
	"os"

	"github.com/takt/takt/jitter"
)

// Load a result that jitter --json saved, and judge it by a new limit.
func ExampleReadResult() {
	file, err := os.Open("testdata/format1.json")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	result, err := jitter.ReadResult(file)
	if err != nil {
		log.Fatal(err)
	}

	limit, err := jitter.ParseLimit("max=10us")
	if err != nil {
		log.Fatal(err)
	}
	result.Judge(limit)
	fmt.Println(result.Verdict)
	fmt.Println(result.Limits[0])
	// Output:
	// fail
	// max 39.7µs on cpu1 is over the 10us limit
}
