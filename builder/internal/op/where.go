package op

import "cmp"

func init() {
	register("Where", 3, 3, func(c *Call) (Result, error) {
		shape, err := broadcastShapes(c.In[0].Shape, c.In[1].Shape, c.In[2].Shape)
		if err = cmp.Or(c.needIntegers(), err); err != nil {
			return Result{}, err
		}
		return fill(shape, func(position []int) int64 {
			return c.In[1+truth(c.In[0].integerAt(position) == 0)].integerAt(position)
		})
	}).integersFrom(0).limits("integers only")
}
