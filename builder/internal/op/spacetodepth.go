package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("SpaceToDepth", 1, 1, func(c *Call) (Result, error) {
		s, b := c.written(c.In[0]), attr(c, "blocksize", 0)
		if len(s) != 4 || b < 1 || s[2]%b != 0 || s[3]%b != 0 {
			return Result{}, fmt.Errorf("blocks of %d do not fit an input of shape %s", b, graph.FormatShape(s))
		}
		return c.shuffled([]int{s[0], s[1], s[2] / b, b, s[3] / b, b}, []int{0, 3, 5, 1, 2, 4},
			[]int{s[0], -1, s[2] / b, s[3] / b})
	})
}

// shuffled splits the first input's axes, reorders them and joins them again.
func (c *Call) shuffled(split, perm, joined []int) (Result, error) {
	return same(c.reshape(c.apply("Transpose", graph.Attrs{"perm": perm}, c.reshape(c.In[0], split)), joined))
}
