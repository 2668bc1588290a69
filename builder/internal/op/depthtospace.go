package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("DepthToSpace", 1, 1, func(c *Call) (Result, error) {
		s, b := c.written(c.In[0]), attr(c, "blocksize", 0)
		if len(s) != 4 || b < 1 || b > s[1] || s[1]%(b*b) != 0 {
			return Result{}, fmt.Errorf("blocks of %d do not fit an input of shape %s", b, graph.FormatShape(s))
		}
		joined := []int{s[0], -1, s[2] * b, s[3] * b}
		if attr(c, "mode", "DCR") == "CRD" {
			return c.shuffled([]int{s[0], -1, b, b, s[2], s[3]}, []int{0, 1, 4, 2, 5, 3}, joined)
		}
		only(c, "mode", "DCR")
		return c.shuffled([]int{s[0], b, b, -1, s[2], s[3]}, []int{0, 3, 4, 1, 5, 2}, joined)
	})
}
