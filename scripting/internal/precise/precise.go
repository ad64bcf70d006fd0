// Package precise computes exponentials, logarithms and powers that are almost always
// correctly rounded, as C's are. Package math often differs by one or two ULPs, which would
// make a script return different digits than on Redis.
package precise

import "math"

// doubleDouble is the unevaluated sum of two floats, with about 100 bits of precision.
type doubleDouble struct{ hi, lo float64 }

var (
	ln2  = doubleDouble{math.Ln2, 2.3190468138462996e-17}
	ln10 = doubleDouble{math.Ln10, -2.1707562233822494e-16}
)

func addExact(a, b float64) doubleDouble {
	s := a + b
	rounded := s - a
	return doubleDouble{s, (a - (s - rounded)) + (b - rounded)}
}

func (a doubleDouble) add(b doubleDouble) doubleDouble {
	s := addExact(a.hi, b.hi)
	return addExact(s.hi, s.lo+a.lo+b.lo)
}

func (a doubleDouble) mul(b doubleDouble) doubleDouble {
	p := float64(a.hi * b.hi)
	return addExact(p, math.FMA(a.hi, b.hi, -p)+a.hi*b.lo+a.lo*b.hi)
}

func (a doubleDouble) div(b doubleDouble) doubleDouble {
	q := a.hi / b.hi
	return addExact(q, a.add(b.mul(doubleDouble{hi: -q})).hi/b.hi)
}

// computeExp reduces x to within ln(2)/2 of zero and sums the Taylor series.
func computeExp(x doubleDouble) float64 {
	k := math.Round(x.hi / math.Ln2)
	r := x.add(ln2.mul(doubleDouble{hi: -k}))
	tail := 1.0
	for n := 18.0; n > 5; n-- {
		tail = 1 + tail*r.hi/n
	}
	total := doubleDouble{hi: tail}
	for n := 5.0; n > 0; n-- {
		total = total.mul(r).div(doubleDouble{hi: n}).add(doubleDouble{hi: 1})
	}
	return math.Ldexp(total.hi, int(k))
}

// computeLog reduces x to within √2 of one and sums the series of 2·atanh.
func computeLog(x float64) doubleDouble {
	fraction, k := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, k = fraction*2, k-1
	}
	s := doubleDouble{hi: fraction - 1}.div(addExact(fraction, 1))
	square := s.mul(s)
	tail := 0.0
	for n := 33.0; n > 7; n -= 2 {
		tail = 2/n + tail*square.hi
	}
	total := doubleDouble{hi: tail}
	for n := 7.0; n > 0; n -= 2 {
		total = total.mul(square).add(doubleDouble{hi: 2}.div(doubleDouble{hi: n}))
	}
	return total.mul(s).add(ln2.mul(doubleDouble{hi: float64(k)}))
}

func isPositiveFinite(x float64) bool { return 0 < x && x <= math.MaxFloat64 }

// Exp returns e to the power of x.
func Exp(x float64) float64 {
	if math.Abs(x) < 750 {
		return computeExp(doubleDouble{hi: x})
	}
	return math.Exp(x)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if isPositiveFinite(x) {
		return computeLog(x).hi
	}
	return math.Log(x)
}

// Log10 returns the decimal logarithm of x.
func Log10(x float64) float64 {
	if isPositiveFinite(x) {
		return computeLog(x).div(ln10).hi
	}
	return math.Log10(x)
}

// Pow returns x to the power of y.
func Pow(x, y float64) float64 {
	approximation := math.Pow(x, y)
	isIntegerExponent := y == math.Trunc(y)
	exact := isIntegerExponent && (x == 2 || y >= 0 && x == math.Trunc(x) && math.Abs(approximation) <= 1<<53)
	if exact || y == 2 || math.Abs(x) == 1 || !isPositiveFinite(math.Abs(approximation)) || !isPositiveFinite(math.Abs(x)) {
		return approximation
	}
	return math.Copysign(computeExp(computeLog(math.Abs(x)).mul(doubleDouble{hi: y})), approximation)
}
