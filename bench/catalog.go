package main

// An application is real software. Its folder under apps/ has its configuration and its sources.
// In args and config, ${port} is where it listens, ${port2} another free port, and ${keys} the size of its data.
type application struct {
	packages  string   // of Debian 12
	classPath []string // in those packages
	artifacts []string // or else from Maven Central
	compiler  *compiler
	compileTo string   // where its classes go, if not in its folder
	config    string   // a file to fill in
	args      []string // JVM options, "Hosted", its main class, and that class's arguments
	client    string   // the main class of its load
	holder    string   // what `heaptap holders` must name, as it has the application's data
	leaks     []leak
}

// A leak is a fault that -Dleak=name switches on, and what the likeliest suspect's path must name.
type leak struct {
	name, holder string
	redeploy     bool
	needsGraph   bool // a snapshot does not search the container
}

// A compiler is for a language other than Java. It takes -classpath and -d.
type compiler struct {
	artifact string
	args     []string // its main class, and that class's arguments
}

const ownLoad, serviceLoad = "Load", "Service$Load"

var applications = map[string]application{
	"tomcat": {
		packages:  "tomcat10-common",
		classPath: []string{"/usr/share/tomcat10/bin/bootstrap.jar", "/usr/share/tomcat10/bin/tomcat-juli.jar"},
		compileTo: "webapps/ROOT/WEB-INF/classes",
		config:    "conf/server.xml",
		args:      []string{"-Dcatalina.home=/usr/share/tomcat10", "-Dcatalina.base=.", "Hosted", "org.apache.catalina.startup.Bootstrap"},
		client:    ownLoad,
		holder:    "sessions",
		leaks: []leak{
			{name: "requests", holder: "AuditFilter.inFlight"},
			{name: "loaders", holder: "ApplicationShutdownHooks.hooks", redeploy: true},
			{name: "none", redeploy: true},
		},
	},
	"zookeeper": {
		packages:  "libzookeeper-java",
		classPath: []string{"/usr/share/java/zookeeper.jar"},
		config:    "zoo.cfg",
		args:      []string{"Hosted", "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"},
		client:    ownLoad,
		holder:    "nodes",
	},
	"h2": {
		packages:  "libh2-java",
		classPath: []string{"/usr/share/java/h2.jar"},
		args:      []string{"-Dh2.bindAddress=127.0.0.1", "Hosted", "org.h2.tools.Server", "-tcp", "-tcpPort", "${port}", "-ifNotExists", "-baseDir", "."},
		client:    ownLoad,
		holder:    "org.h2.mvstore",
	},
	"spring": {
		artifacts: []string{
			"org.springframework.boot:spring-boot-starter-web:3.5.16",
			"org.springframework.boot:spring-boot-starter-data-jpa:3.5.16",
			"com.h2database:h2:2.3.232",
		},
		args:   []string{"Hosted", "shop.Shop", "--server.address=127.0.0.1", "--server.port=${port}", "--logging.level.root=warn"},
		client: ownLoad,
		holder: "ConcurrentMapCache.store",
	},
	"lucene": {
		artifacts: []string{"org.apache.lucene:lucene-core:9.12.3"},
		args:      []string{"Hosted", "Search", "${port}"},
		client:    serviceLoad,
		holder:    "ByteBuffersDirectory.files",
	},
	"kafka": {
		artifacts: []string{"org.apache.kafka:kafka_2.13:4.1.2"},
		config:    "server.properties",
		args:      []string{"Hosted", "Broker", "server.properties"},
		client:    ownLoad,
		holder:    "SkimpyOffsetMap.bytes",
	},
	"spark": {
		artifacts: []string{"org.apache.spark:spark-sql_2.13:4.2.1"},
		args: []string{
			"--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED",
			"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED",
			"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/jdk.internal.ref=ALL-UNNAMED",
			"Hosted", "Reports", "${port}", "${keys}",
		},
		client: serviceLoad,
		holder: "MemoryStore.entries",
	},
	"kotlin": {
		artifacts: []string{"org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.10.2", "org.jetbrains.kotlin:kotlin-stdlib:2.2.21"},
		compiler: &compiler{
			"org.jetbrains.kotlin:kotlin-compiler-embeddable:2.2.21",
			[]string{"org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect", "Carts.kt"},
		},
		args:   []string{"Hosted", "CartsKt", "${port}"},
		client: serviceLoad,
		holder: "Carts.mailboxes",
		leaks:  []leak{{name: "collectors", holder: "Carts.discount"}},
	},
	"scala": {
		artifacts: []string{"org.scala-lang:scala-library:2.13.18"},
		compiler:  &compiler{"org.scala-lang:scala-compiler:2.13.18", []string{"scala.tools.nsc.Main", "Ledger.scala"}},
		args:      []string{"Hosted", "Ledger", "${port}"},
		client:    serviceLoad,
		holder:    "Ledger$.accounts",
		leaks: []leak{
			{name: "map", holder: "Ledger$.receipts"},
			{name: "table", holder: "Ledger$.pending"},
			{name: "buffer", holder: "Ledger$.outbox"},
			{name: "list", holder: "Ledger$.journal", needsGraph: true},
		},
	},
}
