// Draws the candles, stops and marks that the Chart page carries in `#chart[data-chart]`.

/**
 * @typedef {typeof import("lightweight-charts")} Library
 * @typedef {import("lightweight-charts").UTCTimestamp} Seconds
 * @typedef {import("lightweight-charts").IPrimitivePaneRenderer} Renderer
 * @typedef {[Seconds, number, number, number, number, number]} Bar Time, open, high, low, close, volume.
 * @typedef {{row: number, kind: string, side: string | null, price: number | null, text: string, href: string}} Mark
 * @typedef {{intraday: boolean, tick: number, focus: number | null, bars: Bar[], marks: Mark[],
 *   stops: [number, number, number][]}} Picture A stop is its first row, its last row and its price.
 * @typedef {{mark: Mark, x: number, y: number}} Placed
 */

const LIBRARY = "./lightweight-charts.js";
// The axes are measured once, so they wait for their typeface.
/** @type {[Library, unknown]} */
const [library] = await Promise.all([import(LIBRARY), document.fonts.load("11px Inter")]);
const PIXELS_PER_BAR = 6;
/** Half the width of a mark, and how near the pointer must come to it. */
const [RADIUS, REACH] = [6, 12];

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

class Chart {
  /** @type {Picture} */
  picture = { intraday: true, tick: 1, focus: null, bars: [], marks: [], stops: [] };
  /** @type {Placed[]} Where each mark was last drawn. */
  placed = [];
  source = "";

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.readout = element.appendChild(Object.assign(document.createElement("p"), { className: "readout" }));
    const canvas = element.appendChild(document.createElement("div"));
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", "Candles. The table below lists their marks.");
    this.chart = library.createChart(canvas, {
      autoSize: true,
      // Its logo needs an inline style. The page gives the notice and the link instead.
      layout: { attributionLogo: false, fontFamily: "Inter, sans-serif", fontSize: 11 },
      localization: { locale: "en-GB" },
      crosshair: { mode: library.CrosshairMode.Normal },
      handleScroll: { vertTouchDrag: false },
      rightPriceScale: { borderVisible: false, scaleMargins: { top: 0.1, bottom: 0.18 } },
      timeScale: { borderVisible: false },
    });
    this.volume = this.chart.addSeries(library.HistogramSeries, {
      priceScaleId: "volume",
      lastValueVisible: false,
      priceLineVisible: false,
    });
    this.volume.priceScale().applyOptions({ scaleMargins: { top: 0.88, bottom: 0 } });
    this.candles = this.chart.addSeries(library.CandlestickSeries, { borderVisible: false });
    /** @type {Renderer} */
    const renderer = { draw: (target) => target.useMediaCoordinateSpace(({ context }) => this.paint(context)) };
    const views = [{ renderer: () => renderer }];
    this.candles.attachPrimitive({ paneViews: () => views });
    this.chart.subscribeCrosshairMove(({ point, logical }) => this.describe(logical, this.markAt(point)));
    this.chart.subscribeClick(({ point }) => {
      const mark = this.markAt(point);
      if (mark) location.assign(mark.href);
    });
    this.dress();
  }

  /** Takes the stylesheet's colours. */
  dress() {
    const [rise, fall, line] = [colour("rise"), colour("fall"), { color: colour("raised") }];
    this.chart.applyOptions({
      layout: { background: { color: colour("surface") }, textColor: colour("muted") },
      grid: { vertLines: line, horzLines: line },
    });
    this.candles.applyOptions({ upColor: rise, wickUpColor: rise, downColor: fall, wickDownColor: fall });
    this.volume.applyOptions({ color: colour("line") });
  }

  /** Shows the page's data if that has changed, and leaves the view where the reader put it. */
  update() {
    const source = this.element.dataset.chart ?? "";
    if (source === this.source) return;
    const [isFirst, scale] = [this.source === "", this.chart.timeScale()];
    const lookedAt = !isFirst && scale.scrollPosition() < 0 ? scale.getVisibleRange() : null;
    [this.source, this.picture] = [source, JSON.parse(source)];
    const { bars, tick, intraday, focus } = this.picture;
    this.precision = Math.max(2, tick.toFixed(8).replace(/0+$/, "").split(".")[1].length);
    this.candles.applyOptions({ priceFormat: { type: "price", minMove: tick, precision: this.precision } });
    // Around a past moment, the last price is only where the bars were cut off.
    this.candles.applyOptions({ priceLineVisible: focus === null, lastValueVisible: focus === null });
    this.chart.applyOptions({ timeScale: { timeVisible: intraday } });
    this.candles.setData(bars.map(([time, open, high, low, close]) => ({ time, open, high, low, close })));
    this.volume.setData(bars.map((bar) => ({ time: bar[0], value: bar[5] })));
    if (lookedAt) scale.setVisibleRange(lookedAt);
    if (isFirst) {
      const pixels = focus === null ? PIXELS_PER_BAR : 2 * PIXELS_PER_BAR;
      const count = Math.min(this.element.clientWidth / pixels, bars.length + 20);
      const to = Math.min((focus ?? Infinity) + count / 2, bars.length + 3);
      scale.setVisibleLogicalRange({ from: to - count, to });
    }
    this.describe(focus ?? undefined, undefined);
  }

  /** @param {number} row */
  x(row) {
    return this.chart.timeScale().timeToCoordinate(this.picture.bars[row][0]) ?? NaN;
  }

  /** @param {number} price */
  y(price) {
    return this.candles.priceToCoordinate(price) ?? NaN;
  }

  /** @param {CanvasRenderingContext2D} pen */
  paint(pen) {
    const { bars, marks, stops, focus } = this.picture;
    if (focus !== null) {
      pen.fillStyle = `${colour("info")}22`;
      pen.fillRect(this.x(focus) - REACH, 0, 2 * REACH, this.element.clientHeight);
    }
    Object.assign(pen, { strokeStyle: colour("stopped"), lineWidth: 2 });
    for (const [from, to, price] of stops) {
      pen.stroke(new Path2D(`M${this.x(from) - REACH} ${this.y(price)}H${this.x(to) + REACH}`));
    }
    /** @type {Map<string, number>} How many marks stand above or below each bar so far. */
    const stacked = new Map();
    this.placed = marks.map((mark) => {
      const isBelow = mark.side === "buy";
      const height = (stacked.get(`${mark.row} ${isBelow}`) ?? 0) + 1;
      stacked.set(`${mark.row} ${isBelow}`, height);
      const edge = this.y(bars[mark.row][isBelow ? 3 : 2]);
      return { mark, x: this.x(mark.row), y: edge + (isBelow ? 1 : -1) * (height * (2 * RADIUS + 3) + 2) };
    });
    const colours = new Map([...new Set(marks.map(({ kind }) => kind))].map((kind) => [kind, colour(kind)]));
    for (const { mark, x, y } of this.placed) {
      pen.fillStyle = pen.strokeStyle = colours.get(mark.kind) ?? "";
      drawMark(pen, mark, x, y);
      if (mark.price !== null) pen.fillRect(x - RADIUS, this.y(mark.price) - 1, 2 * RADIUS, 2);
    }
  }

  /** @param {{x: number, y: number} | undefined} point */
  markAt(point) {
    const distance = (/** @type {Placed} */ { x, y }) => (point ? Math.hypot(x - point.x, y - point.y) : NaN);
    const near = this.placed.filter((placed) => distance(placed) <= REACH);
    return near.toSorted((a, b) => distance(a) - distance(b))[0]?.mark;
  }

  /**
   * Says what is under the pointer, or else gives the last bar.
   * @param {number | undefined} row
   * @param {Mark | undefined} mark
   */
  describe(row, mark) {
    const bar = this.picture.bars[row ?? -1] ?? this.picture.bars.at(-1);
    const when = new Date(bar[0] * 1000).toISOString().slice(0, this.picture.intraday ? 16 : 10);
    const prices = ["O", "H", "L", "C"].map((name, nth) => `${name}\u00a0${bar[nth + 1].toFixed(this.precision)}`);
    this.readout.textContent = mark?.text ?? [when.replace("T", " "), ...prices].join("   ");
    this.element.classList.toggle("pointing", mark !== undefined);
  }
}

/**
 * Each kind has its own shape, so that none is told by colour alone.
 * @param {CanvasRenderingContext2D} pen
 * @param {Mark} mark
 * @param {number} x
 * @param {number} y
 */
function drawMark(pen, { kind, side }, x, y) {
  const [r, tip] = [RADIUS, side === "buy" ? -RADIUS : RADIUS];
  /** @type {Record<string, string>} */
  const outlines = {
    signal: `m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0`,
    refused: `m-4.5 -4.5l9 9m0 -9l-9 9`,
    entry: `m0 ${tip}l${r + 1} ${-2 * tip}h${-2 * r - 2}z`,
    exit: `m0 ${-r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`,
    stopped: `m-5 -5h10v10h-10z`,
  };
  const path = new Path2D(`M${x} ${y}${outlines[kind]}`);
  if (kind === "signal" || kind === "refused") pen.stroke(path);
  else pen.fill(path);
}

/** @type {Chart | undefined} */
export let shown;

/** Draws the page's chart, or brings it up to date. */
export function show() {
  const element = document.getElementById("chart");
  if (element !== shown?.element) {
    shown?.chart.remove();
    shown = element ? new Chart(element) : undefined;
  }
  shown?.update();
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => shown?.dress());
