// Package table says what the rows of a [sheet.Sheet] mean: which image each
// names, or which sample it holds, and its label and split.
//
// The separator, the column of names and the first row of data are all found
// by one test: which choice names the most images that exist. A name may lack
// its folders or its extension, but must fit only one image. Where the table
// leaves doubt, the error names the line or the columns.
package table
