package op

import (
	"fmt"
	"slices"
)

func init() {
	equality := arithmetic{integers: func(a, b int64) int64 { return truth(a == b) }}
	register("Equal", 2, 2, func(c *Call) (Result, error) {
		if err := c.needIntegers(); err != nil {
			return Result{}, err
		}
		return equality.prepare(c)
	}).integersFrom(0).limits("integers only")
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (c *Call) needIntegers() error {
	if i := slices.IndexFunc(c.In, func(v *Value) bool { return !v.isInteger() }); i >= 0 {
		return fmt.Errorf("input %q has a floating-point type, which is %w", c.Node.Inputs[i], ErrUnsupported)
	}
	return nil
}
