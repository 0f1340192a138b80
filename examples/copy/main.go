// Copy passes standard input to standard output at the rate in its argument.
//
//	go run ./examples/copy 960B/s < README.md
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/takt/takt/ticker/pace"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: copy RATE <in >out, with a rate such as 10Mbit/s or 1.5MiB/s")
	}
	rate, err := pace.ParseRate(os.Args[1])
	if err == nil {
		err = pacedCopy(os.Stdout, os.Stdin, pace.Config{Rate: rate})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func pacedCopy(to io.Writer, from io.Reader, c pace.Config) error {
	pacer, err := pace.New(c)
	if err != nil {
		return err
	}
	_, err = io.Copy(pace.NewWriter(context.Background(), to, pacer), from)
	return err
}
