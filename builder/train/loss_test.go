package train

import "gorgonia.org/gorgonia"

// squaredHinge is a loss that gorgonia differentiates:
// the right class should score at least 1, and the others at most −1.
func squaredHinge(outputs, targets *gorgonia.Node) (*gorgonia.Node, error) {
	must, one := gorgonia.Must, gorgonia.NewConstant(float32(1))
	signs := must(gorgonia.Sub(must(gorgonia.Mul(targets, gorgonia.NewConstant(float32(2)))), one))
	shortfall := must(gorgonia.Rectify(must(gorgonia.Sub(one, must(gorgonia.HadamardProd(signs, outputs))))))
	return gorgonia.Mean(must(gorgonia.Square(shortfall)))
}
