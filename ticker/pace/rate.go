package pace

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/ticker"
)

// BitsPerSecond returns the rate in bytes that equals n bits a second.
func BitsPerSecond(n int64) ticker.Rate {
	if n%8 == 0 {
		return ticker.PerSecond(n / 8)
	}
	return ticker.Rate{N: n, Per: 8 * time.Second}
}

// ParseRate parses a rate of bytes ("1.5MiB/s", "960B/s"), of bits, which it converts to bytes ("10Mbit/s", "10Mbps"), or of
// events ("20kpps", and all that [ticker.ParseRate] accepts). The prefixes k, M, G and T are powers of 1000, and Ki, Mi, Gi and
// Ti are powers of 1024. A rate that could mean either bits or bytes, such as "1M", is an error.
func ParseRate(s string) (ticker.Rate, error) {
	count, rest := units.Cut(s)
	unit, per, hasPer := strings.Cut(rest, "/")
	if short, ok := strings.CutSuffix(unit, "ps"); ok && !hasPer {
		unit = short
		per = "s"
		hasPer = true
	}
	part := regexp.MustCompile(`^([kmgtKMGT][iI]?)?([bB]its?|[bB]ytes?|[bB]|p)?$`).FindStringSubmatch(strings.TrimSpace(unit))
	if count == nil || part == nil || part[0] == "" {
		return ticker.ParseRate(s)
	}
	prefix := part[1]
	noun := part[2]
	number := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(s), rest))
	// To tc "mbps" is megabytes, and to most people megabits.
	if noun == "" || (noun == "b" && strings.ContainsAny(prefix, "mgt")) {
		prefix = strings.Replace(strings.ToUpper(prefix), "I", "i", 1)
		return ticker.Rate{}, fmt.Errorf("the unit of %q is ambiguous; write %s%sbit/s, %[2]s%[3]sB/s or, for events, %[2]s%[3]spps",
			s, number, prefix)
	}
	if !hasPer {
		return ticker.Rate{}, fmt.Errorf("%q is an amount, not a rate; write %s%s/s", s, number, unit)
	}
	if prefix != "" {
		step := big.NewRat(1000, 1)
		if len(prefix) == len("Ki") {
			step = big.NewRat(1024, 1)
		}
		for range 1 + strings.Index("kmgt", strings.ToLower(prefix[:1])) {
			count.Mul(count, step)
		}
	}
	if noun == "b" || strings.HasPrefix(strings.ToLower(noun), "bit") {
		count.Quo(count, big.NewRat(8, 1))
	}
	n, ns, err := units.Per(count, strings.TrimSpace(per))
	if err != nil {
		return ticker.Rate{}, fmt.Errorf("%q is not a rate (10Mbit/s, 1.5MiB/s, 30/s): %w", s, err)
	}
	return ticker.Rate{N: n, Per: time.Duration(ns)}, nil
}
