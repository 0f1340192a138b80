// Package plot draws charts as SVG, and lays them out with tables in one self-contained HTML page.
package plot
