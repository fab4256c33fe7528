package wire

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// Names are most of a file's first snapshot, and Java's are made of few words. So a list of names
// is stored as its sorted vocabulary, and then each name as the words in which it differs from
// the name before.
const (
	endOfWord = 0xFF // never part of UTF-8

	dropBits = 4
	dropAll  = 1<<dropBits - 1

	// These bound what one byte of a file can expand to.
	maxWordSize   = 64
	maxSharedSize = 512
)

// Where each range of a word's code starts. The writer takes the first that applies.
const (
	stepCodes   = 0   // how far it is after the word that it replaces, which in a sorted list is often not far
	recentCodes = 48  // its place among the words that were used last
	numberCodes = 112 // the upper part of its number; the low bytes have their own column
)

// appendWords splits "a.HTTPClient$Pool[]" into "a.", "HTTP", "Client", "$", "Pool" and "[]".
func appendWords(words []string, name string) []string {
	for start, i := 0, 1; i <= len(name); i++ {
		if i == len(name) || i-start == maxWordSize || startsWord(name, i) {
			words, start = append(words, name[start:i]), i
		}
	}
	return words
}

func startsWord(name string, i int) bool {
	isCapital := func(c byte) bool { return c-'A' < 26 }
	switch before, c := name[i-1], name[i]; {
	case before == '.', c == '[', c == '/':
		return true
	case before == '_', c == '$':
		return c != before
	case before == '$':
		return c >= 'A'
	default:
		return isCapital(c) && (!isCapital(before) || i+1 < len(name) && name[i+1] >= 'a')
	}
}

// predictor is the state from which the writer and the reader both predict the next word.
type predictor struct {
	words    []uint32 // of the current name
	replaced int64    // the first word dropped from the name before, until one is added; else -1
	recent   [numberCodes - recentCodes]uint32
}

// keep starts a name with the first words of the one before.
func (s *predictor) keep(n int) {
	if s.replaced = -1; n < len(s.words) {
		s.replaced = int64(s.words[n])
	}
	s.words = s.words[:n]
}

// encode appends a word to the name, and returns its code.
func (s *predictor) encode(word uint32) int {
	place, step, replaces := slices.Index(s.recent[:], word), int64(word)-s.replaced, s.replaced >= 0
	s.add(word, place)
	switch {
	case replaces && step >= stepCodes && step < recentCodes:
		return int(step)
	case place >= 0:
		return recentCodes + place
	}
	return numberCodes + int(word>>8)
}

// decode appends the word that a code stands for, and returns it.
func (s *predictor) decode(code uint64, lowBytes *Input) (word uint32) {
	place := -1
	switch {
	case code < recentCodes:
		word = uint32(s.replaced + int64(code))
		place = slices.Index(s.recent[:], word)
	case code < numberCodes:
		place = int(code - recentCodes)
		word = s.recent[place]
	default:
		word = uint32(code-numberCodes)<<8 | uint32(lowBytes.byte())
	}
	s.add(word, place)
	return word
}

// add moves a word to the front of the recent ones, from its place among them or from -1.
func (s *predictor) add(word uint32, place int) {
	if place < 0 {
		place = len(s.recent) - 1
	}
	copy(s.recent[1:], s.recent[:place])
	s.recent[0], s.words, s.replaced = word, append(s.words, word), -1
}

// edit makes a name from the one before it.
type edit struct{ keep, add int32 }

// editsOf returns the edits that make n names, and the words that those add, by their values in seen.
func editsOf(n int, name func(int) string) (edits []edit, added []uint32, seen map[string]uint32) {
	const usualWords = 3 // this runs inside the JVM, where a slice that grows leaves garbage
	edits, added, seen = make([]edit, n), make([]uint32, 0, usualWords*n), map[string]uint32{}
	var previous, words []string
	for i := range edits {
		previous, words = words, appendWords(previous[:0], strings.ToValidUTF8(name(i), "\uFFFD"))
		keep, size := 0, 0
		for ; keep < min(len(previous), len(words)) && previous[keep] == words[keep]; keep++ {
			size += len(words[keep])
		}
		if len(previous)-keep >= dropAll || size > maxSharedSize {
			keep = 0
		}
		edits[i] = edit{int32(keep), int32(len(words) - keep)}
		for _, word := range words[keep:] {
			id, known := seen[word]
			if !known {
				id = uint32(len(seen))
				seen[word] = id
			}
			added = append(added, id)
		}
	}
	return edits, added, seen
}

// WriteNames writes a list of n names.
func (b *Builder) WriteNames(n int, name func(int) string) {
	edits, added, seen := editsOf(n, name)
	numbers := b.writeVocabulary(seen)
	var s predictor
	changes, lowBytes := make(Output, 0, n), make(Output, 0, len(added))
	codes := [...]Output{make(Output, 0, n), make(Output, 0, len(added))} // of the first word that each name adds, and of the others
	for _, e := range edits {
		changes.Count(int(e.add)<<dropBits | min(len(s.words)-int(e.keep), dropAll))
		s.keep(int(e.keep))
		for i, id := range added[:e.add] {
			word := numbers[id]
			code := s.encode(word)
			if codes[min(i, 1)].Count(code); code >= numberCodes {
				lowBytes = append(lowBytes, byte(word))
			}
		}
		added = added[e.add:]
	}
	b.writeColumns(changes, codes[0], codes[1], lowBytes)
}

// writeVocabulary writes the words in order, and returns each one's place in that order.
func (b *Builder) writeVocabulary(seen map[string]uint32) []uint32 {
	numbers := make([]uint32, len(seen))
	var prefixes, rests Output
	previous := ""
	for i, word := range slices.Sorted(maps.Keys(seen)) {
		shared := 0
		for shared < len(previous) && word[shared] == previous[shared] {
			shared++
		}
		prefixes, rests = append(prefixes, byte(shared)), append(append(rests, word[shared:]...), endOfWord)
		numbers[seen[word]], previous = uint32(i), word
	}
	b.writeColumns(prefixes, rests)
	return numbers
}

func (b *Builder) writeColumns(columns ...Output) {
	for _, column := range columns {
		b.pending.Count(len(column))
		b.pending = append(b.pending, column...)
		b.EndColumn()
	}
}

func (in *Input) vocabulary() []string {
	prefixes, rests := in.Bytes(), in.Bytes()
	words := make([]string, len(prefixes))
	previous := ""
	for i, shared := range prefixes {
		rest := bytes.IndexByte(rests, endOfWord)
		if rest < 0 || int(shared) > len(previous) || int(shared)+rest > maxWordSize {
			in.Fail()
			return nil
		}
		words[i] = previous[:shared] + string(rests[:rest])
		previous, rests = words[i], rests[rest+1:]
	}
	return words
}

// Names reads what WriteNames wrote. visit must not keep the name's bytes.
func (in *Input) Names(n int, visit func(i int, name []byte)) {
	vocabulary := in.vocabulary()
	changes, codes, lowBytes := in.column(), [...]Input{in.column(), in.column()}, in.column()
	var s predictor
	var name []byte
	for i := range n {
		change := changes.Uint()
		keep := max(len(s.words)-int(change&dropAll), 0)
		if change&dropAll == dropAll {
			keep = 0
		}
		for _, word := range s.words[keep:] {
			name = name[:len(name)-len(vocabulary[word])]
		}
		if s.keep(keep); changes.Failed || len(name) > maxSharedSize {
			in.Fail()
			return
		}
		for j := range change >> dropBits {
			column := &codes[min(j, 1)]
			word := s.decode(column.Uint(), &lowBytes)
			if column.Failed || lowBytes.Failed || int(word) >= len(vocabulary) {
				in.Fail()
				return
			}
			name = append(name, vocabulary[word]...)
		}
		visit(i, name)
	}
}
