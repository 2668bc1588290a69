package export

import "testing"

func TestOnlyViewsThatKeepTheOrderAreSkipped(t *testing.T) {
	for _, c := range []struct {
		strides []int64
		shape   []int
		want    bool
	}{
		{[]int64{16, 1, 16, 16}, []int{0, 16, 1, 1}, true},
		{[]int64{64, 1, 32, 16}, []int{0, 16, 2, 2}, false},
		{[]int64{0, 1}, []int{2, 0}, false},
		{nil, nil, false},
	} {
		if keepOrder(c.strides, c.shape) != c.want {
			t.Errorf("strides %v of %v: want %v", c.strides, c.shape, c.want)
		}
	}
}
