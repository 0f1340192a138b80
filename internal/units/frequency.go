package units

import (
	"iter"
	"math"
	"math/big"
	"time"
)

// Frequency converts f events a second to whole numbers: n events every ns nanoseconds. ns is a whole number of seconds if that fits in
// an int64. f must be above zero and below 2^63. The lowest rate that it returns is one event in 292 years.
func Frequency(f float64) (n, ns int64) {
	second := big.NewRat(int64(time.Second), 1)
	perNanosecond := new(big.Rat).Quo(new(big.Rat).SetFloat64(f), second)
	n, ns = 1, math.MaxInt64
	for fraction := range convergents(perNanosecond) {
		if !fraction.Num().IsInt64() || !fraction.Denom().IsInt64() {
			break
		}
		if fraction.Sign() > 0 {
			n, ns = fraction.Num().Int64(), fraction.Denom().Int64()
		}
		perSecond := new(big.Rat).Mul(fraction, second)
		rounded, _ := perSecond.Float64()
		if rounded == f {
			inNanoseconds := new(big.Int).Mul(perSecond.Denom(), second.Num())
			if perSecond.Num().IsInt64() && inNanoseconds.IsInt64() {
				return perSecond.Num().Int64(), inNanoseconds.Int64()
			}
			break
		}
	}
	return n, ns
}

// convergents yields the convergents of the continued fraction of x: ever closer fractions, of which the last is x.
func convergents(x *big.Rat) iter.Seq[*big.Rat] {
	return func(yield func(*big.Rat) bool) {
		dividend, divisor := x.Num(), x.Denom()
		p, previousP := big.NewInt(1), big.NewInt(0)
		q, previousQ := big.NewInt(0), big.NewInt(1)
		for divisor.Sign() > 0 {
			term, remainder := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
			dividend, divisor = divisor, remainder
			p, previousP = previousP.Add(previousP, new(big.Int).Mul(term, p)), p
			q, previousQ = previousQ.Add(previousQ, new(big.Int).Mul(term, q)), q
			if !yield(new(big.Rat).SetFrac(p, q)) {
				return
			}
		}
	}
}
