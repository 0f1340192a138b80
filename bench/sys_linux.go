package main

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the user ID and group ID of the user nobody.
const nobody = 65534

// setProcessAttrs arranges for cmd to be killed if this process dies, and for cmd's whole process group to be killed if cmd is
// cancelled. If unprivileged is set and this process is root, cmd runs as nobody.
func setProcessAttrs(cmd *exec.Cmd, unprivileged bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if unprivileged && os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
