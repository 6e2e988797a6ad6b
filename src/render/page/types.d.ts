// The data that vkpool writes into a page, and the part of D3 that the page uses.

/** Whole numbers, each a multiple of `unit`. With `isSteps`, each is the step from the last. */
interface Column {
  unit: number;
  values: number[];
  isSteps?: boolean;
}
type Columns<Name extends string> = Record<Name, Column>;

/**
 * src/analysis/page/pack_trace.cpp writes this. A time is an event's index, or else a time from a
 * file of lifetimes. Every name is an index into `texts`, whose first entry is empty.
 */
interface TracePack {
  unit: 'event' | 'time';
  start: number;
  end: number;
  isWhole: boolean;
  requestCount: number;
  certainRequests: number;
  /** The times that can be picked. It is empty if every event can be. */
  moments: Column;
  /** A `life` of 0 never ends, and an id below 0 is the text at -1 - id. */
  requests: Columns<'number' | 'born' | 'life' | 'shape' | 'origin' | 'id' | 'usedFor'>;
  /** How the requests that are not kept singly change at each moment. */
  sums: Columns<'moment' | 'origin' | 'count' | 'bytes'>;
  phases: Columns<'start' | 'length' | 'name'>;
  origins: [
    tag: number,
    stack: number,
    line: number,
    role: number,
    module: number,
    leaks: number,
    isFolded: number,
  ][];
  /** The innermost frame is first. Some of the innermost may be common to every request. */
  stacks: [frames: number[], commonFrames: number][];
  shapes: Columns<'name' | 'bytes'>;
  texts: string[];
}

/** src/analysis/page/pack_replay.cpp writes this. */
interface ReplayPack {
  /** A `life` of -1 lasts as long as the replay. `base` is a place on the map's vertical axis. */
  blocks: Columns<'number' | 'born' | 'life' | 'size' | 'base'>;
  /** A piece's size is its request's bytes plus its `padding`. */
  pieces: Columns<'request' | 'block' | 'offset' | 'padding'>;
  /** The reserved bytes that were reached just before a moment, and were gone by then. */
  spikes: Columns<'moment' | 'bytes'>;
  /** A value for each moment, unless the trace is whole. */
  totals: Columns<'reserved' | 'blocks' | 'live' | 'required' | 'idle'>;
}

interface Landmark {
  label: string;
  event: number;
}

/** src/report/charts.cpp writes this, and the rest of this file's data. */
interface ReplayData {
  name: string;
  /** The option that names the policy, or "" for the program's own allocator. */
  option: string;
  /** What makes the view's `command` repeat this replay. */
  words: string;
  isPlaced: boolean;
  peakEvent: number | null;
  failure: { event: number; message: string } | null;
  guides: { label: string; bytes: number }[];
  landmarks: Landmark[];
  pack: string;
}

interface ViewData {
  name: string;
  command: string;
  /** Places in `replays`, which need not exist. */
  policy: number;
  versus: number;
  isPlan: boolean;
  landmarks: Landmark[];
  refusal: Landmark | null;
  replays: ReplayData[];
  pack: string;
}

interface ScatterPoint {
  name: string;
  option: string;
  label: string;
  bytes: number;
  reuse: number;
  isUnbeaten: boolean;
  isRecommended: boolean;
}

interface ScatterData {
  floor: number;
  wantedReuse: number;
  bytesTitle: string;
  reuseTitle: string;
  isCloseUp: boolean;
  points: ScatterPoint[];
}

/** It is a new object whenever the page's width or colours change, so charts must be drawn again. */
interface Layout {
  width: number;
}

declare namespace d3 {
  interface Scale {
    (value: number): number;
    domain(): [number, number];
    domain(ends: number[]): Scale;
    range(ends: number[]): Scale;
    invert(position: number): number;
  }
  interface Axis {
    tickValues(values: number[]): Axis;
    tickFormat(format: (value: number) => string): Axis;
    tickSize(length: number): Axis;
    tickSizeOuter(length: number): Axis;
  }
  type Accessor<T> = (datum: T, index: number) => number;
  interface Shape<T> {
    (data: ArrayLike<T>): string | null;
    x(accessor: Accessor<T>): Shape<T>;
    y(accessor: Accessor<T>): Shape<T>;
    y0(accessor: Accessor<T>): Shape<T>;
    y1(accessor: Accessor<T>): Shape<T>;
    curve(curve: unknown): Shape<T>;
  }
  interface Node<T> {
    data: T;
    depth: number;
    height: number;
    x0: number;
    x1: number;
    sum(value: (datum: T) => number): Node<T>;
    eachBefore(visit: (node: Node<T>) => void): Node<T>;
  }
  const curveStepAfter: unknown;
  function scaleLinear(): Scale;
  function ticks(low: number, high: number, count: number): number[];
  function axisLeft(scale: Scale): Axis;
  function axisBottom(scale: Scale): Axis;
  function select(element: Element): { call(axis: Axis): void };
  function area<T>(): Shape<T>;
  function line<T>(): Shape<T>;
  function hierarchy<T>(root: T): Node<T>;
  function partition<T>(): (root: Node<T>) => Node<T>;
}
