// Package bugs tests heaptap on leaks that released libraries had, and on the releases that fixed them.
// It needs Maven, and runs only with -bugs: see `make real`.
package bugs
