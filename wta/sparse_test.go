package wta

import "testing"

func TestSparseRecoversAPlantedDictionary(t *testing.T) { recoversPlantedDictionary(t, Sparse{}) }
