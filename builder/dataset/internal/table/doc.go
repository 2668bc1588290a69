// Package table reads a spreadsheet of file names and labels, as people save it.
//
// The separator, the column of names and the first row of data are all found
// by one test: which choice names the most images that exist. A name may lack
// its folders or its extension, but must fit only one image. Where the table
// leaves doubt, the error names the line or the columns.
package table
