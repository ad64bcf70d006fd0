package httpapi

import (
	"io"
	"net/http"
	"strconv"

	"github.com/tollboard/tollboard/internal/auth"
)

// BackupSizeHeader is the response header with the length of a backup, whose body is chunked.
const BackupSizeHeader = "Tollboard-Backup-Size"

func (s *Server) listBackupRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/backup", scope: auth.Admin, isDisabled: s.opts.Backup == nil, handle: s.getBackup},
	}
}

func (s *Server) getBackup(x *exchange) error {
	const contentType = "application/octet-stream"
	if err := x.caller.RequireUnrestricted(); err != nil {
		return err
	}
	backup, err := s.opts.Backup()
	if err != nil {
		return err
	}
	defer backup.Close()

	x.SetHeader("Cache-Control", "no-store")
	x.SetHeader("Content-Disposition", `attachment; filename="tollboard.backup"`)
	x.SetHeader(BackupSizeHeader, strconv.FormatInt(backup.Size(), 10))
	if x.method == http.MethodHead {
		return x.sendResponse(http.StatusOK, contentType, nil)
	}
	return x.sendStream(contentType, func(w io.Writer) error {
		_, err := backup.WriteTo(w)
		return err
	})
}
