// The page's data, as ../data.go writes it. Times are in seconds since 1970.

interface PageData {
  maxHeap: number;
  snapshots: SnapshotRow[];
  classes: ClassColumns;
  /** The classes of the leak suspects, likeliest first. */
  suspects: string[];
  collections: CollectionBucket[];
  process: ChartData[];
  graph: GraphData;
  frames: string[];
  sites: SiteRow[];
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

interface GraphData {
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
  count: number;
  bytes: number;
  growth: number;
  /** Whether it grew by more than sampling explains. */
  growing?: boolean;
  estimate?: boolean;
  atLeast?: boolean;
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
