package units

import "math/big"

// Fraction returns the first convergent of the continued fraction of f that rounds to f, which must be
// positive and finite. It reports false if the denominator is over maxDenominator, or the numerator too large.
func Fraction(f float64, maxDenominator int64) (numerator, denominator int64, ok bool) {
	exact := new(big.Rat).SetFloat64(f)
	dividend := new(big.Int).Set(exact.Num())
	divisor := new(big.Int).Set(exact.Denom())
	p, previousP := big.NewInt(1), big.NewInt(0)
	q, previousQ := big.NewInt(0), big.NewInt(1)
	for {
		term, remainder := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
		dividend, divisor = divisor, remainder
		p, previousP = previousP.Add(previousP, new(big.Int).Mul(term, p)), p
		q, previousQ = previousQ.Add(previousQ, new(big.Int).Mul(term, q)), q
		if !p.IsInt64() || !q.IsInt64() || q.Int64() > maxDenominator {
			return 0, 0, false
		}
		rounded, _ := new(big.Rat).SetFrac(p, q).Float64()
		if rounded == f {
			return p.Int64(), q.Int64(), true
		}
	}
}
