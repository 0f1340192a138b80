package grid

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// sized returns a positive number whose length in bits is itself random.
func sized(r *rand.Rand) int64 { return r.Int64()>>r.IntN(63) | 1<<r.IntN(2) }

func clamp(n *big.Int) int64 {
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.Sign() > 0:
		return math.MaxInt64
	}
	return math.MinInt64
}

func TestAgainstBigIntegers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		a, b, c := sized(r)*(1-2*r.Int64N(2)), sized(r), sized(r)
		want, wantRem := new(big.Int).DivMod(new(big.Int).Mul(big.NewInt(a), big.NewInt(b)), big.NewInt(c), new(big.Int))
		if q, rem := MulDiv(a, b, c); q != clamp(want) || (want.IsInt64() && rem != wantRem.Int64()) {
			t.Fatalf("MulDiv(%d, %d, %d) = %d, %d", a, b, c, q, rem)
		}
		b *= 1 - 2*r.Int64N(2)
		if Add(a, b) != clamp(want.Add(big.NewInt(a), big.NewInt(b))) || Sub(a, b) != clamp(want.Sub(big.NewInt(a), big.NewInt(b))) {
			t.Fatalf("%d ± %d = %d, %d", a, b, Add(a, b), Sub(a, b))
		}
	}
}

func TestFirstAndLastInvertAt(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 20000 {
		g := Grid{N: 1 + r.Int64N(1+sized(r)%1e6), Per: 1e6 + sized(r)%1e12, Phase: r.Int64N(2e9) - 1e9}
		at := sized(r) >> 2 * (1 - 2*r.Int64N(2))
		first, last := g.First(at), g.Last(at)
		if g.At(last) > at || g.At(last+1) <= at || g.At(first) < at || g.At(first-1) >= at {
			t.Fatalf("%+v at %d: first %d, last %d", g, at, first, last)
		}
	}
}
