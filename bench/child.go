package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// childFlag, followed by a suite, a table, a contender and a duration, makes
// this program run that one contender and print its figures as JSON.
const childFlag = "--child"

func runInChild(ctx context.Context, l *lab, s suite, t table, c contender) (figures, error) {
	p, err := command{
		path:         l.self,
		args:         []string{childFlag, s.name, t.title, c.name, s.duration.String()},
		timeout:      s.duration + grace,
		unprivileged: c.unprivileged,
	}.run(ctx)
	if err != nil {
		return nil, err
	}
	f := figures{"CPU": p.cpu.Seconds() / p.elapsed.Seconds()}
	if err := json.Unmarshal(p.stdout.Bytes(), &f); err != nil {
		return nil, fmt.Errorf("reading the child's figures: %w", err)
	}
	return f, nil
}

func serveChild(w io.Writer, args []string) error {
	if len(args) != 4 {
		return fmt.Errorf("%s takes a suite, a table, a contender and a duration", childFlag)
	}
	c, ok := findContender(args[0], args[1], args[2])
	if !ok || c.inChild == nil {
		return fmt.Errorf("no contender %q that runs in a child", args[:3])
	}
	d, err := time.ParseDuration(args[3])
	if err != nil {
		return err
	}
	f, err := c.inChild(d)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(f)
}

func findContender(suiteName, title, name string) (contender, bool) {
	for _, s := range suites {
		for _, t := range s.tables {
			for _, c := range t.contenders {
				if s.name == suiteName && t.title == title && c.name == name {
					return c, true
				}
			}
		}
	}
	return contender{}, false
}
