// Package plot draws charts as SVG, and sets them with tables in one HTML page that needs no other file.
package plot
