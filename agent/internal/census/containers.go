package census

// role is the part that a class plays in the search for what a field holds.
type role uint8

const (
	plain role = iota
	mirror
	counter     // size is its value; parts[0] is an array of counters to add to it
	threadLocal // size is its hash code
	text        // parts[0] is its characters
	node        // a container's own entry: payload, and links to more nodes
	threadLocalEntry

	// The rest hold other objects.
	wrapper // parts are what it wraps
	array
	list   // parts[0] is an array of elements
	hashed // parts[0] is an array of nodes; parts[1] is an array of counters to add to size
	linked // parts[0] is the first node, or an index that is linked too
	chain  // it has fields of its own type, and is itself the first node
)

// container describes a library's class and its subclasses by the names of their fields. A field that
// a JDK lacks is passed over, so one row can name the fields of several.
type container struct {
	class                 string
	role                  role
	size                  string
	parts, links, payload [2]string
	isSegment, isPaired   bool
}

type fields = [2]string

const (
	util       = "java/util/"
	concurrent = "java/util/concurrent/"
	guava      = "com/google/common/"
	caffeine   = "com/github/benmanes/caffeine/cache/"
	scala      = "scala/collection/"
)

var containers = [...]container{
	{class: "java/lang/Class", role: mirror},
	{class: "java/lang/String", role: text, parts: fields{"value"}},
	{class: concurrent + "atomic/AtomicInteger", role: counter, size: "value"},
	{class: concurrent + "atomic/LongAdder", role: counter, size: "base", parts: fields{"cells"}},
	{class: concurrent + "atomic/Striped64$Cell", role: counter, size: "value"},
	{class: concurrent + "ConcurrentHashMap$CounterCell", role: counter, size: "value"},

	{class: util + "ArrayList", role: list, size: "size", parts: fields{"elementData"}},
	{class: util + "Vector", role: list, size: "elementCount", parts: fields{"elementData"}},
	{class: util + "ArrayDeque", role: list, parts: fields{"elements"}},
	{class: util + "PriorityQueue", role: list, size: "size", parts: fields{"queue"}},
	{class: util + "IdentityHashMap", role: list, size: "size", parts: fields{"table"}, isPaired: true},
	{class: util + "EnumMap", role: list, size: "size", parts: fields{"vals"}},
	{class: util + "TaskQueue", role: list, size: "size", parts: fields{"queue"}},
	{class: util + "Arrays$ArrayList", role: list, parts: fields{"a"}},
	{class: util + "ImmutableCollections$ListN", role: list, parts: fields{"elements"}},
	{class: util + "ImmutableCollections$SetN", role: list, parts: fields{"elements"}},
	{class: util + "ImmutableCollections$MapN", role: list, size: "size", parts: fields{"table"}, isPaired: true},
	{class: concurrent + "CopyOnWriteArrayList", role: list, parts: fields{"array"}},
	{class: concurrent + "ArrayBlockingQueue", role: list, size: "count", parts: fields{"items"}},
	{class: concurrent + "PriorityBlockingQueue", role: list, size: "size", parts: fields{"queue"}},
	{class: concurrent + "ScheduledThreadPoolExecutor$DelayedWorkQueue", role: list, size: "size", parts: fields{"queue"}},
	{class: concurrent + "atomic/AtomicReferenceArray", role: list, parts: fields{"array"}},

	{class: util + "HashMap", role: hashed, size: "size", parts: fields{"table"}},
	{class: util + "HashMap$Node", role: node, links: fields{"next"}, payload: fields{"value", "key"}},
	{class: util + "Properties", role: wrapper, parts: fields{"map"}},
	{class: util + "Hashtable", role: hashed, size: "count", parts: fields{"table"}},
	{class: util + "Hashtable$Entry", role: node, links: fields{"next"}, payload: fields{"value", "key"}},
	{class: util + "WeakHashMap", role: hashed, size: "size", parts: fields{"table"}},
	{class: util + "WeakHashMap$Entry", role: node, links: fields{"next"}, payload: fields{"value"}},
	{class: concurrent + "ConcurrentHashMap", role: hashed, size: "baseCount", parts: fields{"table", "counterCells"}},
	{class: concurrent + "ConcurrentHashMap$Node", role: node, links: fields{"next"}, payload: fields{"val", "key"}},
	{class: concurrent + "ConcurrentHashMap$TreeBin", role: node, links: fields{"first"}},

	{class: util + "LinkedList", role: linked, size: "size", parts: fields{"first"}},
	{class: util + "LinkedList$Node", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: util + "TreeMap", role: linked, size: "size", parts: fields{"root"}},
	{class: util + "TreeMap$Entry", role: node, links: fields{"left", "right"}, payload: fields{"value", "key"}},
	{class: concurrent + "LinkedBlockingQueue", role: linked, size: "count", parts: fields{"head"}},
	{class: concurrent + "LinkedBlockingQueue$Node", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: concurrent + "LinkedBlockingDeque", role: linked, size: "count", parts: fields{"first"}},
	{class: concurrent + "LinkedBlockingDeque$Node", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: concurrent + "ConcurrentLinkedQueue", role: linked, parts: fields{"head"}},
	{class: concurrent + "ConcurrentLinkedQueue$Node", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: concurrent + "ConcurrentLinkedDeque", role: linked, parts: fields{"head"}},
	{class: concurrent + "ConcurrentLinkedDeque$Node", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: concurrent + "LinkedTransferQueue", role: linked, parts: fields{"head"}},
	{class: concurrent + "LinkedTransferQueue$Node", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: concurrent + "LinkedTransferQueue$DualNode", role: node, links: fields{"next"}, payload: fields{"item"}},
	{class: concurrent + "ConcurrentSkipListMap", role: linked, size: "adder", parts: fields{"head"}},
	{class: concurrent + "ConcurrentSkipListMap$Index", role: linked, parts: fields{"node"}},
	{class: concurrent + "ConcurrentSkipListMap$Node", role: node, links: fields{"next"}, payload: fields{"val", "key"}},

	{class: util + "HashSet", role: wrapper, parts: fields{"map"}},
	{class: util + "TreeSet", role: wrapper, parts: fields{"m"}},
	{class: util + "Collections$SetFromMap", role: wrapper, parts: fields{"m"}},
	{class: util + "Collections$AsLIFOQueue", role: wrapper, parts: fields{"q"}},
	{class: util + "Collections$SynchronizedCollection", role: wrapper, parts: fields{"c"}},
	{class: util + "Collections$SynchronizedMap", role: wrapper, parts: fields{"m"}},
	{class: util + "Collections$UnmodifiableCollection", role: wrapper, parts: fields{"c"}},
	{class: util + "Collections$UnmodifiableMap", role: wrapper, parts: fields{"m"}},
	{class: util + "Collections$CheckedCollection", role: wrapper, parts: fields{"c"}},
	{class: util + "Collections$CheckedMap", role: wrapper, parts: fields{"m"}},
	{class: util + "AbstractMap$SimpleEntry", role: wrapper, parts: fields{"value", "key"}},
	{class: util + "AbstractMap$SimpleImmutableEntry", role: wrapper, parts: fields{"value", "key"}},
	{class: util + "KeyValueHolder", role: wrapper, parts: fields{"value", "key"}},
	{class: util + "Optional", role: wrapper, parts: fields{"value"}},
	{class: util + "Observable", role: wrapper, parts: fields{"obs"}},
	{class: util + "Timer", role: wrapper, parts: fields{"queue"}},
	{class: concurrent + "ConcurrentHashMap$CollectionView", role: wrapper, parts: fields{"map"}},
	{class: concurrent + "ConcurrentSkipListSet", role: wrapper, parts: fields{"m"}},
	{class: concurrent + "CopyOnWriteArraySet", role: wrapper, parts: fields{"al"}},
	{class: concurrent + "DelayQueue", role: wrapper, parts: fields{"q"}},
	{class: concurrent + "atomic/AtomicReference", role: wrapper, parts: fields{"value"}},
	{class: "java/beans/PropertyChangeSupport", role: wrapper, parts: fields{"map"}},
	{class: "java/beans/ChangeListenerMap", role: wrapper, parts: fields{"map"}},

	{class: concurrent + "ThreadPoolExecutor", role: wrapper, parts: fields{"workQueue", "workers"}},
	{class: concurrent + "Executors$DelegatedExecutorService", role: wrapper, parts: fields{"e"}},
	{class: concurrent + "ExecutorCompletionService", role: wrapper, parts: fields{"completionQueue"}},
	{class: concurrent + "FutureTask", role: wrapper, parts: fields{"callable", "outcome"}},
	{class: concurrent + "Executors$RunnableAdapter", role: wrapper, parts: fields{"task"}},

	{class: util + "logging/Logger", role: wrapper, parts: fields{"config"}},
	{class: util + "logging/Logger", role: wrapper, parts: fields{"handlers"}}, // JDK 8
	{class: util + "logging/Logger$ConfigurationData", role: wrapper, parts: fields{"handlers"}},
	{class: "java/io/ObjectOutputStream", role: wrapper, parts: fields{"handles"}},
	{class: "java/io/ObjectOutputStream$HandleTable", role: list, size: "size", parts: fields{"objs"}},
	{class: "java/io/FilterOutputStream", role: wrapper, parts: fields{"out"}},
	{class: "java/nio/ByteBuffer", role: wrapper, parts: fields{"hb"}},

	{class: "java/lang/AbstractStringBuilder", role: wrapper, size: "count", parts: fields{"value"}},
	{class: "java/io/ByteArrayOutputStream", role: wrapper, size: "count", parts: fields{"buf"}},
	{class: "java/io/CharArrayWriter", role: wrapper, size: "count", parts: fields{"buf"}},
	{class: "java/io/StringWriter", role: wrapper, parts: fields{"buf"}},
	{class: util + "BitSet", role: wrapper, size: "wordsInUse", parts: fields{"words"}},

	{class: guava + "collect/AbstractMapBasedMultimap", role: wrapper, size: "totalSize", parts: fields{"map"}},
	{class: guava + "collect/AbstractMapBasedMultiset", role: wrapper, parts: fields{"backingMap"}},
	{class: guava + "collect/StandardTable", role: wrapper, parts: fields{"backingMap"}},
	{class: guava + "collect/Synchronized$SynchronizedObject", role: wrapper, parts: fields{"delegate"}},
	{class: guava + "cache/LocalCache$LocalManualCache", role: wrapper, parts: fields{"localCache"}},
	{class: guava + "cache/LocalCache", role: wrapper, size: "segments", parts: fields{"segments"}},
	{class: guava + "cache/LocalCache$Segment", role: hashed, size: "count", parts: fields{"table"}, isSegment: true},
	{class: guava + "cache/LocalCache$StrongEntry", role: node, links: fields{"next"}, payload: fields{"valueReference", "key"}},
	{class: guava + "cache/LocalCache$WeakEntry", role: node, links: fields{"next"}, payload: fields{"valueReference"}},
	{class: guava + "cache/LocalCache$StrongValueReference", role: wrapper, parts: fields{"referent"}},
	{class: caffeine + "BoundedLocalCache$BoundedLocalManualCache", role: wrapper, parts: fields{"cache"}},
	{class: caffeine + "BoundedLocalCache", role: wrapper, parts: fields{"data"}},
	{class: caffeine + "UnboundedLocalCache$UnboundedLocalManualCache", role: wrapper, parts: fields{"cache"}},
	{class: caffeine + "UnboundedLocalCache", role: wrapper, parts: fields{"data"}},

	{class: scala + "immutable/HashMap", role: wrapper, parts: fields{"rootNode"}},
	{class: scala + "immutable/BitmapIndexedMapNode", role: wrapper, size: "size", parts: fields{"content"}},
	{class: scala + "mutable/ArrayBuffer", role: list, size: "size0", parts: fields{"array"}},
	{class: scala + "mutable/HashMap", role: hashed, size: "contentSize", parts: fields{"scala$collection$mutable$HashMap$$table"}},
	{class: scala + "mutable/HashMap$Node", role: node, links: fields{"_next"}, payload: fields{"_value", "_key"}},

	{class: "java/lang/ThreadLocal", role: threadLocal, size: "threadLocalHashCode"},
	{class: "java/lang/ThreadLocal$ThreadLocalMap", role: hashed, size: "size", parts: fields{"table"}},
	{class: "java/lang/ThreadLocal$ThreadLocalMap$Entry", role: threadLocalEntry, payload: fields{"value"}},
}

// containerPackages starts the names of all the classes in the tables.
var containerPackages = [...]string{"java/", guava, caffeine, scala}

// collectionTypes starts the descriptors of the fields that may refer to a growing container.
var collectionTypes = [...]string{"Ljava/util/", "[L", "[[", "Ljava/lang/StringBu", "Ljava/io/ByteArrayOutputStream;"}
