package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestRoundsRotateAndPrintMedians(t *testing.T) {
	var order string
	position := func(name string) contender {
		return contender{name: name, run: func(context.Context, *benchEnv, time.Duration) (figures, error) {
			order += name
			return figures{"position": float64(len(order))}, nil
		}}
	}
	s := suite{rounds: 3, tables: []table{{
		columns:    []column{{"position", count}},
		contenders: []contender{position("a"), position("b")},
		targets:    []target{atMost("a / b", ratio("position", "a", "b"), 1, times)},
	}}}
	var out strings.Builder
	if err := runSuite(t.Context(), &out, nil, s); err != nil {
		t.Fatal(err)
	}
	if order != "abbaab" {
		t.Errorf("ran in the order %s", order)
	}
	for _, want := range []string{"| a | 4 |", "| b | 3 |", "| a / b | 1.33× | ≤ 1.00× | MISSED |"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestAnUnmetNeedSkipsTheSuite(t *testing.T) {
	s := suite{needs: []need{func(*benchEnv) error { return errors.New("needs luck") }}, tables: []table{{title: "never"}}}
	var out strings.Builder
	err := runSuite(t.Context(), &out, nil, s)
	if err != nil || !strings.HasSuffix(out.String(), "Skipped: needs luck.\n") {
		t.Errorf("got error %v and\n%s", err, &out)
	}
}
