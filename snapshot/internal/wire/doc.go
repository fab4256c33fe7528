// Package wire is the snapshot file's encoding: framed and checksummed records, their compressed sections, and the numbers
// and lists of names in those. It knows nothing of the model that it carries. What follows specifies format version 1.
//
// # Damage
//
// A reader keeps every whole record, and reports the offset and length of whatever it skips. After a bad record it
// searches for the next magic number.
//
// Opening a file checks frames and heads. A section is checked when it is decoded, and heaptap list checks them all. A
// snapshot with a damaged section keeps its number. If the damaged record introduced names, later snapshots of that chunk
// show those classes as (name lost), with their counts.
//
// # Records
//
// A file is a sequence of records, and files can be concatenated. Fixed-width integers are little-endian.
//
//	Offset  Size  Content
//	0       4     magic: 89 48 54 50
//	4       1     format version: 1
//	5       1     record type
//	6       2     H, the size of the head
//	8       4     chunk: a random number that a header shares with the records that depend on it
//	12      4     B, the size of the body
//	16      4     CRC-32C of bytes 0 to 15 and the head
//	20      H     head: the section table, then the record's values
//	20+H    B     body: the sections, in the order of the table
//	20+H+B  4     the CRC again, which shows that the write was completed
//
// Heads and sections are made of these values:
//
//	Value                    Encoding
//	number, flag             unsigned LEB128, as Go's binary.Uvarint
//	signed (marked ± below)  zigzag LEB128, as binary.Varint
//	time, duration           signed nanoseconds; a time counts from the Unix epoch, and 0 is none
//	string                   a length, then UTF-8
//	size                     the bytes of one object if the total is a multiple of the count; else 0, then the total
//
// The section table is a count, and for each section four numbers: type, stored size, decoded size, and CRC-32C of the
// stored bytes. If the two sizes differ, the section is one or more zstd frames.
//
//	Type  Record                          Values in the head
//	1     header                          ±pid, start time, maximum heap; strings: host, main class, JVM, version, collector,
//	                                      agent version; a hash of the name and its pattern, or 0 if a user chose the name
//	2     snapshot                        a collection; references mode (0 off, 1 sampled, 2 exact); total objects, bytes and
//	                                      classes; the first figures; the agent's walk and write durations, dropped records and
//	                                      abandoned walks; heap space taken and its capacity; the later figures
//	3     collections                     none
//	4     allocation window               from and to times, minimum and maximum size, objects, bytes, exact flag
//	5     reading                         time, the first figures, the later figures
//	6     OutOfMemoryError                time, resource (0 unknown, 1 heap, 4 metaspace, 5 class space, 6 code cache, 7 direct
//	                                      buffers, 9 threads), the JVM's message
//	7     exit                            time, detached flag
//	8     call counts outside a snapshot  time
//
// The first figures are: RSS, metaspace, code cache, off-heap bytes, classes loaded and unloaded, threads started and
// live. The later figures are: bytes allocated, CPU nanoseconds, the cgroup's memory, heap committed and resident, class
// space, direct and mapped buffers, file descriptors; then the limits of RSS, the cgroup, metaspace, class space, code
// cache, direct buffers, threads, descriptors and CPUs (in thousandths); then the chunks taken of metaspace and of class
// space. 0 means not measured, or no limit. In an older file a header ends before the hash, and a snapshot before the heap
// space.
//
// A collection is: time, kind (0 young, 1 full, 2 concurrent, 3 walk), cause, duration, bytes used before and after, bytes
// committed, abandoned flag.
//
// A reader ignores record and section types that it does not know, and values after the known ones in a head. Any other
// change takes a new version number. snapshot/testdata/version1.htap must always open.
//
// # Sections
//
// Classes, fields, strings and links each have their own IDs, which count from 1 within a chunk. ID 0 means none. The
// first record that uses one defines it. A section of definitions starts with the first new ID and a count.
//
//	Type  Defines  Content
//	1     classes  groups of (count, loader's class, module, loader ID, JDK flag); then a list of their names
//	2     fields   for each: kind (0 instance, 1 static, 2 array element, 3 soft, 4 weak, 5 phantom, 6 unknown) and JDK flag;
//	               then a list of owners and a list of names
//	3     strings  a list of names
//	4     links    for each: ±from class and ±field, both as the difference from the link before; then for each: to class and
//	               container class
//
// The writer forgets what has fallen out of use, which keeps its memory flat while classes are unloaded. A class that it
// has forgotten gets a new ID if it comes back.
//
// The other sections start with a count of rows. Types 5 to 7 are stored by column. Their rows are sorted by ID, and the
// first column is the difference from the ID before.
//
//	Type  Rows              Content                                                                                                                                                  Exact
//	5     class counts      class ID, objects, size                                                                                                                                  always
//	6     references        link ID, count, size, samples                                                                                                                            if samples is 0
//	7     holdings          link ID, count, size, entries, truncated flag                                                                                                            count and size are estimates
//	8     allocation sites  kind (0 heap, 1 off-heap), string IDs of class and thread, objects, bytes, live objects, live bytes, exact flag, a count of frames and their string IDs  by its flag
//	9     threads           pattern's string ID, live threads; then a second count, and for monitors: class's string ID, waits, duration                                             always
//	10    collections       a collection, its time as the difference from the row before                                                                                             always
//	11    call counts       strings: class, method, signature, and why it is not counted, if so; the time when counting began, calls                                                 always
//
// # Lists of names
//
// A name is cut into words, such as java., util., Hash, Map, $ and Node, and stored as an edit of the name before it. A
// list is six columns, each a length and that many bytes. The first two are the vocabulary: the distinct words, sorted,
// and numbered from 0.
//
//	Column  Has
//	1       for each word, one byte: the length of the prefix that it shares with the word before
//	2       the rest of each word, ended by FF
//	3       for each name, a number: 16 times the words to add, plus the words to drop first from the end of the name before; 15
//	        drops all
//	4       the code of the first word that each name adds
//	5       the codes of the other words
//	6       one byte for each code of 112 or more
//
//	Code          The word's number is
//	0 to 47       that of the dropped word whose place it takes, plus the code
//	48 to 111     the one at place code − 48 among the recent words. Those start as 64 zeros; each added word moves to the front
//	              from its first place there, or pushes out the last
//	112 and more  (code − 112) × 256, plus the next byte of column 6
//
// # Limits
//
//	What               At most
//	Head               4,096 bytes; its strings are clipped to 512
//	Section            4,194,304 rows and 64 MiB decoded
//	Word               64 bytes; a name keeps at most 512 bytes of the one before
//	Compression        64 to 1; the writer pads with a skippable frame
//	Archive, unpacked  1 GiB of snapshots and 128 MiB of text
//
// # The OutOfMemoryError archive
//
// A zip file. Its member snapshots.htap has one snapshot of each older rotated file, and then the newest rotated file and
// the current one in full. heap.hgraph, if there is one, is the object graph, stored without compression. The other
// members are text.
package wire
