// Package sound decodes WAV, FLAC and MP3 files, and fits them to one rate and length.
package sound
