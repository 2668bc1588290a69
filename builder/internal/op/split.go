package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() { register("Split", 1, 2, prepareSplit).integersFrom(0) }

func prepareSplit(c *Call) (Result, error) {
	axes, err := c.along(attr(c, "axis", 0))
	if err != nil {
		return Result{}, err
	}
	n, parts, sizes := c.In[0].Shape[axes[0]], len(c.Node.Outputs), c.list(1, "split")
	only(c, "num_outputs", parts)
	if sizes == nil {
		for i := range parts {
			sizes = append(sizes, min(kernel.CeilDiv(n, parts), n-i*kernel.CeilDiv(n, parts)))
		}
	}
	var r Result
	start := 0
	for _, size := range sizes {
		if size < 0 || size > n-start {
			break
		}
		r.Values, start = append(r.Values, c.slice(c.In[0], axes[0], start, start+size)), start+size
	}
	if len(r.Values) != parts || start != n || parts == 0 {
		return Result{}, fmt.Errorf("the sizes %v do not split %d values into %d outputs", sizes, n, parts)
	}
	return r, nil
}
