package linalg

import (
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestWhitenGivesUnitCovariance(t *testing.T) {
	const d = 70
	pool, x, identity := parallel.New(1), randomMatrix(4*d, d, 1), New(d, d)
	for i := range x.Data {
		x.Data[i] = x.Data[i-i%d] + x.Data[i]/10 // the columns are much alike
		identity.Row(i % d)[i%d] = 1
	}
	inverse, err := Whiten(Product(pool, x.T(), x.Plain()), 0)
	if err != nil {
		t.Fatal(err)
	}
	white := Product(pool, x.Plain(), inverse.T())
	if err := testenv.Close(Product(pool, white.T(), white.Plain()).Data, identity.Data, 1e-3); err != nil {
		t.Error(err)
	}
}
