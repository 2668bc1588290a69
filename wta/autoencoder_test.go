package wta

import "testing"

func TestAutoencoderRecoversAPlantedDictionary(t *testing.T) {
	recoversPlantedDictionary(t, Autoencoder{})
}
