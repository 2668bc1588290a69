package op

import "github.com/wtaonnx/wtaonnx/builder/graph"

func init() {
	register("Selu", 1, 1, func(c *Call) (Result, error) {
		alpha, gamma := attr(c, "alpha", float32(1.6732632)), attr(c, "gamma", float32(1.050701))
		return same(c.affine(c.apply("Elu", graph.Attrs{"alpha": alpha}, c.In[0]), gamma, 0))
	})
}
