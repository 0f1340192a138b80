package testenv

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"
)

// Tree creates a temporary directory that stands in for a machine's root, and returns its path.
// files maps the path of each file in it to that file's text, to which Tree adds a newline.
func Tree(t testing.TB, files map[string]string) string {
	tree := fstest.MapFS{}
	dir := t.TempDir()
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

// IdleFiles returns sysfs files for [Tree] that give each of cpus four idle states: POLL, C1 with an exit latency of 2 µs, C6 with
// 133 µs, and C10, which is disabled.
func IdleFiles(cpus ...int) map[string]string {
	files := map[string]string{}
	for _, cpu := range cpus {
		for i, s := range [][3]string{{"POLL", "0", "0"}, {"C1", "2", "0"}, {"C6", "133", "0"}, {"C10", "890", "1"}} {
			dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/cpuidle/state%d/", cpu, i)
			files[dir+"name"] = s[0]
			files[dir+"latency"] = s[1]
			files[dir+"disable"] = s[2]
			files[dir+"usage"] = "100"
		}
	}
	return files
}
