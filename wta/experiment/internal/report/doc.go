// Package report lays out tables, pictures and plots as one HTML page that needs
// no other file, no script and no network.
package report
