// Package graph is the object graph of a Java heap, and its file format.
//
// A [Graph] has each object's class, size and references, and the roots. It never has a field's value or an array's
// contents. [Open] reads a graph file, a [Writer] writes one, and a [Builder] makes a graph from another source, such as a
// heap dump.
//
// # The graph file
//
// This is format version 1. testdata/format1.hgraph must always open.
//
// The file starts with the magic 89 48 47 52 41 50 48 0A and the version in 4 bytes. Chunks follow. Fixed-width integers
// are little-endian.
//
//	Offset  Size  Content
//	0       1     stream: 1 addresses, 2 records, 3 catalog, 4 header
//	1       4     segment
//	5       4     decoded size, at most 512 KiB
//	9       4     S, the stored size
//	13      4     how many numbers it has; in the header's chunk, how many chunks came before
//	17      4     CRC-32C of bytes 0 to 16 and the frame
//	21      S     one zstd frame
//
// The header is the last chunk, so a cut file does not open. It is the JSON of graph.Header: the process, the time, and
// why and how the graph was taken. The catalog's chunks together are the JSON of graph.Catalog: classes, fields, threads
// and roots. A reader ignores keys that it does not know.
//
// Objects are divided into segments, which can be read in parallel. Each has two streams of unsigned LEB128 numbers, and
// no number spans two chunks. An object is known by its address, in any unit. The distance from one address to another is
// their difference in zigzag form, plus 2.
//
//	Stream     For each object
//	addresses  the distance from the object before it in the segment, or from address 0
//	records    its class's index; its length, if the class has an ElementSize; for each of the class's Slots, 0 for null or the
//	           target as below; and if the class HasTail, the tail and then 1
//
// A slot's target is twice its distance from the object, or 1 more than twice its distance from the slot's anchor. A
// segment has 1,024 anchors, which start at 0. Slot s of class c has anchor (17c + s) mod 1024, and sets it to each target
// that is not null.
//
// Each reference in a tail is 0, or the distance from the last one that was not, or else from the object. A reference to
// an address with no object is null.
//
//	Object                          Its tail
//	An array                        its non-null elements
//	A Class                         the class's Statics, nulls included, and then whatever else the class keeps alive
//	A class loader                  its classes and their constants
//	A virtual thread's stack chunk  its frames' locals
//
// An object takes Size + length × ElementSize bytes, rounded up to the Alignment. A graph has at most 4 billion objects,
// and a catalog at most 1 GiB.
package graph
