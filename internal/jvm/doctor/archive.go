package doctor

import "github.com/heaptap/heaptap/vmvars"

// archiveWarning tells of a flag under which HotSpot writes a class data sharing archive. It
// refuses to do that, and so to start, with any native agent on its command line.
func archiveWarning(vm *vmvars.VM) string {
	q := vm.Query()
	var setting string
	switch {
	case q.Enabled("AutoCreateSharedArchive"):
		setting = "-XX:+AutoCreateSharedArchive, until the archive exists,"
	case q.Enabled("RecordDynamicDumpInfo"):
		setting = "-XX:+RecordDynamicDumpInfo"
	case q.Has("ArchiveClassesAtExit") && q.Word(q.Flag("ArchiveClassesAtExit")) != 0:
		setting = "-XX:ArchiveClassesAtExit"
	default:
		return ""
	}
	return "with " + setting + " HotSpot does not start if it is given -agentpath; use `heaptap attach` instead"
}
