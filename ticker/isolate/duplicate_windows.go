package isolate

import "golang.org/x/sys/windows"

func duplicateDescriptor(fd uintptr) (uintptr, error) {
	self := windows.CurrentProcess()
	var copied windows.Handle
	err := windows.DuplicateHandle(self, windows.Handle(fd), self, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS)
	return uintptr(copied), err
}
