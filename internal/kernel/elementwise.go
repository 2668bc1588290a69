package kernel

import "math"

const (
	mapClamp mapping = iota
	mapClampGrad
	mapAdd
	mapMul
	mapAddProduct
	mapScale
	mapBlend
	mapAffine
	mapAffineAdd
	mapMoments
	mapNormGradSums
	mapNormGrad
	mapAdam
	mapAddTagged
	mapAddAffine
	mapRoot
	mapRootGrad
	mapSub
	mapDiv
	mapLeaky
	mapSigmoid
	mapSigmoidGrad
	mapSwish
	mapSwishGrad
	mapHardSwish
	mapHardSwishGrad
)

// Copy sets dst = x.
func Copy(s Size, dst, x Matrix) { Clamp(s, dst, x, Unbounded) }

// Clamp sets dst = x, clamped to r.
func Clamp(s Size, dst, x Matrix, r Range) { mapClamp.run(s, r.scalars(), dst, x) }

// ClampGrad sets dst = g where y lies strictly inside r, and zero elsewhere.
func ClampGrad(s Size, dst, g, y Matrix, r Range) { mapClampGrad.run(s, r.scalars(), dst, g, y) }

// Add sets dst = x + y, clamped to r.
func Add(s Size, dst, x, y Matrix, r Range) { mapAdd.run(s, r.scalars(), dst, x, y) }

// Accumulate adds x to dst.
func Accumulate(s Size, dst, x Matrix) { Add(s, dst, dst, x, Unbounded) }

// Mul sets dst = x·y.
func Mul(s Size, dst, x, y Matrix) { mapMul.run(s, scalars{}, dst, x, y) }

// Sub sets dst = x − y.
func Sub(s Size, dst, x, y Matrix) { mapSub.run(s, scalars{}, dst, x, y) }

// Div sets dst = x/y.
func Div(s Size, dst, x, y Matrix) { mapDiv.run(s, scalars{}, dst, x, y) }

// AddProduct adds x·y to dst.
func AddProduct(s Size, dst, x, y Matrix) { mapAddProduct.run(s, scalars{}, dst, x, y) }

// Scale sets dst = a·x.
func Scale(dst []float32, a float32, x []float32) {
	mapScale.run(Flat(len(dst)), scalars{a}, Row(dst), Row(x))
}

// Blend sets dst = a·x + b·y.
func Blend(dst []float32, a float32, x []float32, b float32, y []float32) {
	mapBlend.run(Flat(len(dst)), scalars{a, b}, Row(dst), Row(x), Row(y))
}

// Affine sets dst = x·scale + shift, clamped to r.
func Affine(s Size, dst, x, scale, shift Matrix, r Range) {
	mapAffine.run(s, r.scalars(), dst, x, scale, shift)
}

// AffineAdd sets dst = x·scale + shift + y, clamped to r.
func AffineAdd(s Size, dst, x, scale, shift, y Matrix, r Range) {
	mapAffineAdd.run(s, r.scalars(), dst, x, scale, shift, y)
}

// AddAffine adds to dst x·scale + shift, clamped to r.
func AddAffine(s Size, dst, x, scale, shift Matrix, r Range) {
	mapAddAffine.run(s, r.scalars(), dst, x, scale, shift)
}

// Moments adds x − centre to sums and its square to squares.
func Moments(s Size, sums, squares, x, centre Matrix) {
	mapMoments.run(s, scalars{}, sums, squares, x, centre)
}

// NormGradSums adds g to sums and g·(x − mean) to products, where y lies
// strictly inside r.
func NormGradSums(s Size, sums, products, g, y, x, mean Matrix, r Range) {
	mapNormGradSums.run(s, r.scalars(), sums, products, g, y, x, mean)
}

// NormGrad sets dst = a·g + b·x + c, with g taken as zero unless y lies
// strictly inside r.
func NormGrad(s Size, dst, g, y, x, a, b, c Matrix, r Range) {
	mapNormGrad.run(s, r.scalars(), dst, g, y, x, a, b, c)
}

// AdamStep holds the constants of one Adam update, bias corrections included.
type AdamStep struct {
	Beta1, Beta2, Epsilon, Rate float32
	// Keep is what weight decay leaves of a weight.
	Keep float32
}

// Apply updates weights and the running mean and square of their gradient.
func (a AdamStep) Apply(weights, grad, mean, square []float32) {
	// Without a floor, a dead unit's moments decay into slow subnormal numbers.
	const floor = 1e-15
	s := scalars{a.Beta1, 1 - a.Beta1, a.Beta2, 1 - a.Beta2, a.Epsilon, -a.Rate, a.Keep, floor}
	mapAdam.run(Flat(len(weights)), s, Row(weights), Row(grad), Row(mean), Row(square))
}

// Activation is a function of one number, with its derivative.
type Activation struct {
	value, grad mapping
	scalars     scalars
}

// Sigmoid is 1/(1 + e⁻ˣ).
func Sigmoid() Activation { return Activation{mapSigmoid, mapSigmoidGrad, scalars{}} }

// Root is the square root.
func Root() Activation { return Activation{mapRoot, mapRootGrad, scalars{}} }

// Swish is x·Sigmoid(a·x).
func Swish(a float32) Activation { return Activation{mapSwish, mapSwishGrad, scalars{a}} }

// HardSwish is x times a·x + b clamped to 0..1.
func HardSwish(a, b float32) Activation {
	return Activation{mapHardSwish, mapHardSwishGrad, scalars{0, 1, a, b}}
}

// Leaky is x where that is positive, and slope·x elsewhere.
func Leaky(slope float32) Activation { return Activation{mapLeaky, mapLeaky, scalars{slope}} }

// Apply sets dst = f(x).
func (f Activation) Apply(dst, x []float32) {
	// Passing x as g too lets a function that is linear in pieces be its own derivative.
	f.value.run(Flat(len(dst)), f.scalars, Row(dst), Row(x), Row(x))
}

// Grad sets dst = g·f′(x).
func (f Activation) Grad(dst, g, x []float32) {
	f.grad.run(Flat(len(dst)), f.scalars, Row(dst), Row(x), Row(g))
}

// sigmoid stops short of zero, and so of slow subnormal numbers.
func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(float64(min(-x, 40))))) }

var twins = []twin{
	mapClamp: {"Clamp", 2, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = rangeOf(s).clamp(x)
		}
	}},
	mapClampGrad: {"ClampGrad", 3, func(v lines, s scalars) {
		for i, g := range v[1] {
			v[0][i] = rangeOf(s).inside(g, v[2][i])
		}
	}},
	mapAdd: {"Add", 3, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = rangeOf(s).clamp(x + v[2][i])
		}
	}},
	mapMul: {"Mul", 3, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] = x * v[2][i]
		}
	}},
	mapAddProduct: {"AddProduct", 3, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] += x * v[2][i]
		}
	}},
	mapScale: {"Scale", 2, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = s[0] * x
		}
	}},
	mapBlend: {"Blend", 3, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = s[0]*x + s[1]*v[2][i]
		}
	}},
	mapAffine: {"Affine", 4, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = rangeOf(s).clamp(x*v[2][i] + v[3][i])
		}
	}},
	mapAffineAdd: {"AffineAdd", 5, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = rangeOf(s).clamp(x*v[2][i] + v[3][i] + v[4][i])
		}
	}},
	mapMoments: {"Moments", 4, func(v lines, _ scalars) {
		for i, x := range v[2] {
			d := x - v[3][i]
			v[0][i] += d
			v[1][i] += d * d
		}
	}},
	mapNormGradSums: {"NormGradSums", 6, func(v lines, s scalars) {
		for i, g := range v[2] {
			g = rangeOf(s).inside(g, v[3][i])
			v[0][i] += g
			v[1][i] += g * (v[4][i] - v[5][i])
		}
	}},
	mapNormGrad: {"NormGrad", 7, func(v lines, s scalars) {
		for i, g := range v[1] {
			v[0][i] = rangeOf(s).inside(g, v[2][i])*v[4][i] + v[3][i]*v[5][i] + v[6][i]
		}
	}},
	mapAdam: {"Adam", 4, func(v lines, s scalars) {
		for i, g := range v[1] {
			g += s[7]
			v[2][i] = s[0]*v[2][i] + s[1]*g
			v[3][i] = s[2]*v[3][i] + s[3]*g*g
			v[0][i] = s[6]*v[0][i] + s[5]*v[2][i]/(float32(math.Sqrt(float64(v[3][i])))+s[4])
		}
	}},
	mapAddTagged: {"AddTagged", 3, func(v lines, s scalars) {
		for i, g := range v[1] {
			if math.Float32bits(v[2][i]) == math.Float32bits(s[0]) {
				v[0][i] += g
			}
		}
	}},
	mapAddAffine: {"AddAffine", 4, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] += rangeOf(s).clamp(x*v[2][i] + v[3][i])
		}
	}},
	mapRoot: {"Root", 2, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] = float32(math.Sqrt(float64(x)))
		}
	}},
	mapRootGrad: {"RootGrad", 3, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] = v[2][i] / 2 / float32(math.Sqrt(float64(x)))
		}
	}},
	mapSub: {"Sub", 3, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] = x - v[2][i]
		}
	}},
	mapDiv: {"Div", 3, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] = x / v[2][i]
		}
	}},
	mapLeaky: {"Leaky", 3, func(v lines, s scalars) {
		for i, g := range v[2] {
			if !(v[1][i] > 0) {
				g *= s[0]
			}
			v[0][i] = g
		}
	}},
	mapSigmoid: {"Sigmoid", 2, func(v lines, _ scalars) {
		for i, x := range v[1] {
			v[0][i] = sigmoid(x)
		}
	}},
	mapSigmoidGrad: {"SigmoidGrad", 3, func(v lines, _ scalars) {
		for i, x := range v[1] {
			y := sigmoid(x)
			v[0][i] = v[2][i] * y * (1 - y)
		}
	}},
	mapSwish: {"Swish", 2, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = x * sigmoid(s[0]*x)
		}
	}},
	mapSwishGrad: {"SwishGrad", 3, func(v lines, s scalars) {
		for i, x := range v[1] {
			y := sigmoid(s[0] * x)
			v[0][i] = v[2][i] * (y + s[0]*x*y*(1-y))
		}
	}},
	mapHardSwish: {"HardSwish", 2, func(v lines, s scalars) {
		for i, x := range v[1] {
			v[0][i] = x * rangeOf(s).clamp(s[2]*x+s[3])
		}
	}},
	mapHardSwishGrad: {"HardSwishGrad", 3, func(v lines, s scalars) {
		for i, x := range v[1] {
			gate := s[2]*x + s[3]
			v[0][i] = v[2][i] * (rangeOf(s).clamp(gate) + rangeOf(s).inside(s[2]*x, gate))
		}
	}},
}
