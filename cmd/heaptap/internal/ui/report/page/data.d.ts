// The page's data, as ../data.go writes it. Times are in seconds since 1970.

interface PageData {
  maxHeap: number;
  snapshots: SnapshotRow[];
  classes: ClassColumns;
  /** The classes of the leak suspects, likeliest first. */
  suspects: string[];
  collections: CollectionBucket[];
  process: ProcessData;
  references: ReferenceData;
  frames: string[];
  sites: SiteRow[];
  /** The main class of the first holder. */
  mainClass?: string;
  ownership?: OwnershipData;
}

interface SnapshotRow {
  /** As `heaptap list` counts. Damaged snapshots leave gaps. */
  number: number;
  time: number;
  kind: string;
  cause: string;
  objects: number;
  bytes: number;
  /** Whether the page has the counts of the thinned classes at this snapshot. */
  complete: boolean;
}

interface ClassColumns {
  names: string[];
  /** The length of each class's encoded column. */
  lengths: number[];
  thinned: boolean[];
}

interface CollectionBucket {
  time: number;
  before: number;
  after: number;
  committed: number;
  /** The longest of each kind, in seconds. */
  young: number;
  full: number;
  concurrent: number;
  walk: number;
}

type Unit = "bytes" | "count" | "seconds";

interface ProcessData {
  /** The time of each value in the charts. */
  times: number[];
  memory?: ChartData;
  charts: ChartData[];
}

interface ChartData {
  title: string;
  unit: Unit;
  series: SeriesData[];
}

interface SeriesData {
  label: string;
  values: (number | null)[];
  style?: "area" | "dots" | "limit";
}

interface ReferenceData {
  /** An index into the snapshots. */
  snapshot: number;
  edges: Edge[];
}

interface Edge {
  /** Indexes into the class names. */
  from: number;
  to: number;
  field: string;
  /** The container that the field holds its targets in, if any. */
  through?: string;
  static?: boolean;
  count: number;
  /** The bytes that it refers to, and if it holdsMore, an estimate of what is inside those containers. */
  weight: number;
  holdsMore?: boolean;
  /** Of the count. */
  growth: number;
  /** Whether it grew by more than sampling explains. */
  growing?: boolean;
  estimate?: boolean;
  atLeast?: boolean;
}

interface OwnershipData {
  /** Whether there was an earlier graph, and so any growth. */
  compared: boolean;
  root: OwnerNode;
}

interface OwnerNode {
  label: string;
  /** The field or root that could let go, if there is one. Only then do the figures for that apply. */
  holder?: string;
  /** From the root, or if it continues, from the parent. */
  path: string;
  continues?: boolean;
  suspect?: boolean;
  /** These, and the classes, include all below the node. */
  objects: number;
  bytes: number;
  growth: number;
  frees: number;
  alsoHeldBy?: string[];
  /** What is freed if those let go too. */
  freesWith: number;
  classes?: { name: string; objects: number; bytes: number }[];
  /** The largest classes that are in no child. A search finds the node by them. */
  ownClasses?: string[];
  children?: OwnerNode[];
}

interface SiteRow {
  /** Indexes into the frames, outermost first. The last is the class. */
  stack: number[];
  offHeap?: boolean;
  objects: number;
  bytes: number;
  liveBytes: number;
  exact?: boolean;
}
