package hook

import "github.com/heaptap/heaptap/internal/mem"

// Swap replaces one pointer in this process, such as a vtable's slot, if it still is from.
// Its name is for errors.
func Swap(name string, address, from, to mem.Address) error {
	p, err := newPatcher()
	if err != nil {
		return err
	}
	return p.applyAll([]patch{{name, address, []mem.Address{from}, to}})
}
