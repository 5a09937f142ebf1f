// The shapes that the modules share. Those sent from Python are built in payload.py.

type Pair = [number, number];
/** A tooltip's title, and its names and values. */
type Tip = [string, [string, string][]];
type Numbers = ArrayLike<number> & Iterable<number>;

/** The part of anywidget's model that a panel uses. */
interface Model {
  get(name: string): any;
  set(name: string, value: any): void;
  on(event: string, listener: () => void): void;
  off(event: string, listener: () => void): void;
  save_changes(): void;
}

interface Theme {
  background: string;
  backgroundRgb: number[];
  ink: string;
  inkRgb: number[];
  muted: string;
  rule: string;
  accent: string;
  dark: boolean;
  fontFamily: string;
}

/** `codes` index `classes` and are -1 where missing. Numbers and dates also have `values`. */
interface Label {
  name: string;
  title: string;
  kind: "class" | "number" | "date";
  classes: string[];
  codes: Int32Array;
  values: Float64Array | null;
}

/** The last label is `sample` itself. */
interface Samples {
  count: number;
  labels: Label[];
}

/** Every component of a result: `scores` is (n, k) and `cov` is (n, k, k). */
interface View {
  scores: Float64Array;
  cov: Float64Array | null;
  names: string[];
  titles: string[];
  note: string;
}

/** The one to three axes on show: `scores` is (n, dims) and `cov` is (n, dims, dims). */
interface Cloud {
  count: number;
  dims: number;
  scores: Float64Array;
  cov: Float64Array | null;
  titles: string[];
  /** Only the second axis is a score. The first has `positions`, as an Axis does. */
  single?: boolean;
  positions?: Numbers;
  /** Where the first axis holds classes, the names of its positions 0, 1, 2, ... */
  names?: string[] | null;
}

/** With `names`, the positions are 0, 1, 2, ... */
interface Features {
  positions: Numbers;
  names?: string[] | null;
  title: string;
  /** The places before which a stretch of the axis is left out. */
  gaps?: number[];
}

/** `domain` may run downwards. `names` label the positions 0, 1, 2, ...; with `log` it is in decades. */
interface Axis {
  domain: Pair;
  log?: boolean;
  /** Where the data lie. If they are whole numbers, so are the ticks. */
  positions?: Numbers;
  title?: string;
  names?: string[] | null;
}

interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** A plotting area in CSS pixels, with the maps from values to pixels and back. */
interface Frame extends Box {
  x(value: number): number;
  y(value: number): number;
  xAt(pixel: number): number;
  yAt(pixel: number): number;
}

/** A pixel is `origin + (scores - middle) · (across, down)`. */
interface Camera extends Box {
  limits: Pair[];
  middle: number[];
  origin: Pair;
  across: number[];
  down: number[];
}

/** `sd` draws a 95% band. */
interface Series {
  name: string;
  color: string;
  values: Numbers;
  sd?: Numbers | null;
  /** The lower and upper edge, in place of `sd`. */
  band?: Numbers[] | null;
  width?: number;
  alpha?: number;
  dash?: number[];
}
