package wta

import "testing"

func TestRBMRecoversAPlantedDictionary(t *testing.T) { recoversPlantedDictionary(t, RBM{}) }
