package testenv

import "flag"

// ParallelWaits lets eight parallel tests run at once, however few CPUs there are. Call it in the TestMain
// of a package whose parallel tests mostly wait. A -parallel flag overrides it.
func ParallelWaits() {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
}
