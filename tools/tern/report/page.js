"use strict";
// Draws the timeline and the matrix of a trace's page, from the numbers that trace_page.cpp embeds.

const palette = ["#d1495b", "#2f6fb5", "#edae49", "#2a9d6f", "#8e5fb8", "#e07b39", "#45b5c9", "#8a6d3b", "#d67ab1"];
const otherColour = "#5b6675";
const outsideColour = "#e9ecf0";
const inkColour = "#1c2430";
const margin = { left: 64, top: 22 };

const element = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function numbersIn(id) {
  const text = element(id).textContent;
  let at = 0;
  return () => {
    for (let number = 0, weight = 1; ; weight *= 32) {
      const code = text.charCodeAt(at++);
      if (code < 63) return number + (code - 48) * weight;
      number += (code - 63) * weight;
    }
  };
}

// With as many decimals as tell times that are `step` apart.
function timeText(time, step = time / 100) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => time >= size) ?? [1, "ns"];
  const decimals = Math.min(Math.log10(size), Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)));
  return `${(time / size).toFixed(decimals)} ${unit}`;
}

function bytesText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB` : `${bytes} B`;
}

function clearedPen(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = pen.strokeStyle = inkColour;
  return pen;
}

function positionIn(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return { x: event.clientX - box.left, y: event.clientY - box.top };
}

// The browser keeps its own shortcuts.
function onKeys(canvas, actions) {
  canvas.onkeydown = (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}

function addToKey(name, colour) {
  const item = element("timeline-key").appendChild(document.createElement("li"));
  item.appendChild(document.createElement("b")).style.background = colour;
  item.append(name);
}

// The table is sorted by time, so the procedures that take most get the colours.
function readSites() {
  const procedures = [];
  document.querySelectorAll("#procedures tr[data-procedure]").forEach((row, place) => {
    const [name, colour] = [row.cells[0].textContent, palette[place] ?? otherColour];
    row.querySelector("b").style.background = colour;
    procedures[row.dataset.procedure] = { name, colour };
    if (place <= palette.length) addToKey(place < palette.length ? name : "other procedures", colour);
  });
  addToKey("outside MPI", outsideColour);
  return Array.from(element("site-data").children, (site) => ({ ...procedures[site.dataset.procedure], place: site.textContent }));
}

function foldLongTables() {
  const mostRows = 16;
  for (const body of document.querySelectorAll("tbody")) {
    const rest = [...body.rows].slice(mostRows);
    if (rest.length <= mostRows) continue;
    const button = document.createElement("button");
    button.onclick = () => {
      for (const row of rest) row.hidden = !row.hidden;
      button.textContent = rest[0].hidden ? `Show all ${body.rows.length} rows` : `Show the first ${mostRows} rows`;
    };
    button.onclick();
    body.closest(".table").after(button);
  }
}

function readRow(next) {
  const [rank, thread, count] = [next(), next(), next()];
  const row = { rank, thread, begins: new Float64Array(count), ends: new Float64Array(count), sites: new Uint32Array(count) };
  for (let call = 0, time = 0; call < count; ++call) {
    row.begins[call] = time += next();
    row.ends[call] = time += next();
    row.sites[call] = next();
  }
  return row;
}

// The first call that ends at this time or later.
function callFrom(row, time) {
  let [low, high] = [0, row.ends.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row.ends[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The call under way at a time, or -1.
function callAt(row, time) {
  const call = callFrom(row, time);
  return row.begins[call] <= time ? call : -1;
}

function showTimeline(sites) {
  const next = numbersIn("timeline-data");
  const [duration, spacing] = [next(), next()];
  const rows = Array.from({ length: next() }, () => readRow(next));
  const canvas = element("timeline");
  const rowHeight = Math.max(Math.min(1, 8000 / rows.length), Math.min(28, Math.floor(520 / rows.length)));
  const shortestView = Math.min(100, duration);
  const view = { first: 0, length: duration };
  let cursor = null; // the row, time and call that the note describes
  let picture = null; // of the view, without the cursor
  const width = () => canvas.clientWidth - margin.left;
  const timeAt = (x) => view.first + ((x - margin.left) / width()) * view.length;
  const xOf = (time) => margin.left + ((time - view.first) / view.length) * width();
  const inView = (time) => time >= view.first && time <= view.first + view.length;
  const cursorInView = () => (cursor && inView(cursor.time) ? cursor : { row: cursor?.row ?? 0, time: view.first + view.length / 2 });

  function drawAxis(pen) {
    const labelWidth = pen.measureText(timeText(view.first + view.length, view.length / 20)).width + 16;
    const rough = (view.length * Math.max(labelWidth, width() / 12)) / width();
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
    for (let time = Math.ceil(view.first / step) * step; time < view.first + view.length; time += step) {
      const label = timeText(time, step);
      pen.fillRect(xOf(time), 4, 1, margin.top - 6);
      if (xOf(time) + 4 + pen.measureText(label).width <= canvas.clientWidth) pen.fillText(label, xOf(time) + 4, 10);
    }
  }

  // Each pixel shows one instant, so drawing takes the same time however many calls there are.
  function drawRow(pen, row, y) {
    let [from, colour] = [margin.left, outsideColour];
    for (let x = margin.left, right = canvas.clientWidth, each = view.length / width(); x <= right; ++x) {
      const call = x < right ? callAt(row, view.first + (x - margin.left + 0.5) * each) : -1;
      const here = call < 0 ? outsideColour : sites[row.sites[call]].colour;
      if (here === colour && x < right) continue;
      pen.fillStyle = colour;
      pen.fillRect(from, y, x - from, rowHeight > 4 ? rowHeight - 1 : rowHeight);
      [from, colour] = [x, here];
    }
  }

  function drawView(height) {
    const pen = clearedPen(document.createElement("canvas"), canvas.clientWidth, height);
    const rowsALabel = 2 ** Math.max(0, Math.ceil(Math.log2(16 / rowHeight)));
    drawAxis(pen);
    rows.forEach((row, place) => {
      const y = margin.top + place * rowHeight;
      pen.fillStyle = inkColour;
      if (place % rowsALabel === 0) pen.fillText(row.thread ? `  thread ${row.thread}` : `rank ${row.rank}`, 0, y + rowHeight / 2, margin.left - 2);
      drawRow(pen, row, y);
    });
    return pen.canvas;
  }

  function draw() {
    if (width() <= 0) return;
    const height = margin.top + rows.length * rowHeight + 8;
    const pen = clearedPen(canvas, canvas.clientWidth, height);
    pen.drawImage((picture ??= drawView(height)), 0, 0, canvas.clientWidth, height);
    if (!cursor || !inView(cursor.time)) return;
    const y = margin.top + cursor.row * rowHeight;
    pen.fillRect(xOf(cursor.time) - 1, y - 3, 2, rowHeight + 5);
    pen.strokeRect(margin.left + 0.5, y - 0.5, width() - 1, rowHeight);
  }

  let frame = 0;
  function drawSoon() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  function look(first, length) {
    view.length = clamp(length, shortestView, duration);
    view.first = clamp(first, 0, duration - view.length);
    element("timeline-view").textContent =
      `${timeText(view.length)} in view` + (spacing ? `; calls shorter than ${timeText(spacing)} are sampled` : "");
    for (const id of ["zoom-out", "reset"]) element(id).setAttribute("aria-disabled", view.length === duration);
    element("zoom-in").setAttribute("aria-disabled", view.length === shortestView);
    picture = null;
    drawSoon();
  }
  const showAll = () => look(0, duration);
  const move = (pixels) => look(view.first + (pixels / width()) * view.length, view.length);
  function zoom(factor, centre = cursorInView().time) {
    const length = clamp(view.length * factor, shortestView, duration);
    look(centre - ((centre - view.first) * length) / view.length, length);
  }

  function point(place, time, call = callAt(rows[place], time)) {
    cursor = { row: place, time, call };
    const row = rows[place];
    const site = sites[row.sites[call]];
    const doing = site ? `${site.name} for ${timeText(row.ends[call] - row.begins[call])}${site.place && ` in ${site.place}`}` : "outside MPI";
    element("timeline-note").textContent =
      `rank ${row.rank}${row.thread ? `, thread ${row.thread}` : ""} at ${timeText(time, view.length / width())}: ${doing}`;
    drawSoon();
  }
  function pointAt({ x, y }) {
    const place = Math.floor((y - margin.top) / rowHeight);
    if (rows[place] && x >= margin.left) point(place, timeAt(x));
  }

  function stepInTime(direction) {
    const { row, time } = cursorInView();
    move((direction * width()) / 8);
    point(row, clamp(time + (direction * view.length) / 8, view.first, view.first + view.length));
  }
  function stepInRows(direction) {
    const { row, time } = cursorInView();
    point(cursor ? clamp(row + direction, 0, rows.length - 1) : 0, time);
  }
  function stepInCalls(direction) {
    const { row: place, time, call: current = -1 } = cursorInView();
    const row = rows[place];
    const call = current >= 0 ? current + direction : callFrom(row, time) - (direction < 0);
    if (call < 0 || call >= row.ends.length) return;
    const middle = (row.begins[call] + row.ends[call]) / 2;
    if (!inView(middle)) look(middle - view.length / 2, view.length);
    point(place, middle, call);
  }
  onKeys(canvas, {
    "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: showAll, Home: showAll, Escape: showAll,
    ArrowLeft: () => stepInTime(-1), ArrowRight: () => stepInTime(1),
    ArrowUp: () => stepInRows(-1), ArrowDown: () => stepInRows(1),
    p: () => stepInCalls(-1), n: () => stepInCalls(1),
  });
  element("zoom-in").onclick = () => zoom(0.5);
  element("zoom-out").onclick = () => zoom(2);
  element("reset").onclick = canvas.ondblclick = showAll;

  // A trackpad sends many small steps, and a pinch on it comes with Ctrl. The page scrolls past a timeline that has no focus.
  canvas.addEventListener("wheel", (event) => {
    const pixels = [1, 32, innerHeight][event.deltaMode];
    const [across, down] = [event.deltaX * pixels, event.deltaY * pixels];
    const centre = timeAt(Math.max(positionIn(canvas, event).x, margin.left));
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(down / 100, -0.4, 0.4)), centre);
    else if (event.shiftKey || Math.abs(across) > Math.abs(down)) move(across || down);
    else if (document.activeElement === canvas && (down < 0 || view.length < duration)) zoom(Math.exp(clamp(down / 300, -1, 1)), centre);
    else return;
    event.preventDefault();
  }, { passive: false });

  // One pointer drags, and two pinch.
  const held = new Map();
  const grip = () => ({ left: Math.min(...held.values()), right: Math.max(...held.values()) });
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, positionIn(canvas, event).x);
    pointAt(positionIn(canvas, event));
  };
  canvas.onpointermove = (event) => {
    if (!held.has(event.pointerId)) return pointAt(positionIn(canvas, event));
    const before = grip();
    held.set(event.pointerId, positionIn(canvas, event).x);
    const after = grip();
    const spread = ({ left, right }) => Math.max(right - left, 20);
    zoom(spread(before) / spread(after), timeAt((before.left + before.right) / 2));
    move((before.left + before.right - after.left - after.right) / 2);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => held.delete(event.pointerId);

  addEventListener("resize", () => look(view.first, view.length));
  showAll();
  draw();
}

function showMatrix() {
  const next = numbersIn("matrix-data");
  const [ranks, ranksARow] = [next(), next()];
  const cells = Array.from({ length: next() }, () => ({ from: next(), to: next(), transfers: next(), bytes: next() }));
  const canvas = element("matrix");
  const rowCount = Math.ceil(ranks / ranksARow);
  const [left, top, right] = [40, 18, 12];
  const most = cells.reduce((bytes, cell) => Math.max(bytes, cell.bytes), 0);
  let size = 0;
  let cursor = null;

  function draw() {
    size = Math.min(40, clamp(canvas.parentElement.clientWidth - left - right, 1, 520) / rowCount);
    const edge = (row) => Math.round(row * size);
    const side = edge(rowCount);
    const box = ({ from, to }) => [left + edge(to), top + edge(from), edge(to + 1) - edge(to), edge(from + 1) - edge(from)];
    canvas.style.width = `${left + side + right}px`;
    const pen = clearedPen(canvas, left + side + right, top + side + 8);
    pen.textAlign = "center";
    for (let row = 0; row < rowCount; row += 2 ** Math.max(0, Math.ceil(Math.log2(36 / size)))) {
      pen.fillText(row * ranksARow, left / 2, top + (row + 0.5) * size);
      pen.fillText(row * ranksARow, left + (row + 0.5) * size, 8);
    }
    pen.fillStyle = outsideColour;
    pen.fillRect(left, top, side, side);
    for (const cell of cells) {
      pen.fillStyle = `hsl(211 60% ${80 - 55 * Math.sqrt(cell.bytes / Math.max(most, 1))}%)`;
      pen.fillRect(...box(cell));
    }
    pen.strokeStyle = palette[0];
    pen.lineWidth = 2;
    if (cursor) pen.strokeRect(...box(cursor));
  }

  const name = (row) => (ranksARow > 1 ? `ranks ${row * ranksARow}–${Math.min((row + 1) * ranksARow, ranks) - 1}` : `rank ${row}`);
  function point(from, to) {
    if (Math.min(from, to) < 0 || Math.max(from, to) >= rowCount || (cursor?.from === from && cursor.to === to)) return;
    cursor = { from, to };
    const { bytes, transfers } = cells.find((each) => each.from === from && each.to === to) ?? { transfers: 0, bytes: 0 };
    element("matrix-note").textContent = `${name(from)} to ${name(to)}: ${bytesText(bytes)} in ${transfers} transfer${transfers === 1 ? "" : "s"}`;
    draw();
  }
  const step = (down, across) => () => (cursor ? point(cursor.from + down, cursor.to + across) : point(0, 0));
  onKeys(canvas, { ArrowUp: step(-1, 0), ArrowDown: step(1, 0), ArrowLeft: step(0, -1), ArrowRight: step(0, 1) });
  canvas.onpointermove = canvas.onpointerdown = (event) => {
    const { x, y } = positionIn(canvas, event);
    point(Math.floor((y - top) / size), Math.floor((x - left) / size));
  };

  element("matrix-key").textContent = cells.length ? `Grey is none, and the darkest blue is ${bytesText(most)}.` : "There were none.";
  addEventListener("resize", draw);
  draw();
}

foldLongTables();
showTimeline(readSites());
showMatrix();
