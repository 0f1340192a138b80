module github.com/takt/takt/bench

go 1.26.0

require (
	github.com/HdrHistogram/hdrhistogram-go v1.4.0
	github.com/takt/takt v0.0.0
	github.com/spf13/pflag v1.1.0
	go.uber.org/ratelimit v0.3.1
	golang.org/x/sys v0.50.0
	golang.org/x/time v0.16.0
	k8s.io/client-go v0.37.2
)

require (
	github.com/benbjohnson/clock v1.3.0 // indirect
	github.com/go-logr/logr v1.4.3 // indirect
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724 // indirect
	k8s.io/apimachinery v0.37.2 // indirect
	k8s.io/klog/v2 v2.140.0 // indirect
	k8s.io/utils v0.0.0-20260626114624-be93311217bd // indirect
	pgregory.net/rapid v1.3.0 // indirect
)

replace github.com/takt/takt => ../
