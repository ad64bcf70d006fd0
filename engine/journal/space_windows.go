package journal

import "golang.org/x/sys/windows"

func getAvailableBytes(path string) (availableBytes uint64, err error) {
	utf16Path, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(utf16Path, &availableBytes, nil, nil)
	}
	return availableBytes, err
}
