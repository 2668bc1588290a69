package wta

import "testing"

func TestSoftHebbRecoversAPlantedDictionary(t *testing.T) { recoversPlantedDictionary(t, SoftHebb{}) }
