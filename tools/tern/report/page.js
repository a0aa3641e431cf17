"use strict";
// Draws the timeline and the matrix of a trace's page, from the numbers that trace_page.cpp embeds.

const palette = ["#d1495b", "#2f6fb5", "#edae49", "#2a9d6f", "#8e5fb8", "#e07b39", "#45b5c9", "#8a6d3b", "#d67ab1"];
const otherColour = "#5b6675";
const outsideColour = "#e9ecf0";
const margin = { left: 64, top: 22 };

function numbersIn(id) {
  const text = document.getElementById(id).textContent;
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
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// The table is sorted by time, so the calls that take most get the colours.
function readProcedures() {
  const procedures = [];
  document.querySelectorAll("#procedures tr[data-procedure]").forEach((row, place) => {
    const colour = palette[place] ?? otherColour;
    row.querySelector("b").style.background = colour;
    procedures[row.dataset.procedure] = { name: row.cells[0].textContent, colour };
  });
  return procedures;
}

function readRow(next) {
  const [rank, thread, count] = [next(), next(), next()];
  const row = { rank, thread, begins: new Float64Array(count), ends: new Float64Array(count), procedures: new Uint16Array(count) };
  for (let call = 0, time = 0; call < count; ++call) {
    row.begins[call] = time += next();
    row.ends[call] = time += next();
    row.procedures[call] = next();
  }
  return row;
}

// The call under way at a time, or -1.
function callAt(row, time) {
  let [low, high] = [0, row.ends.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row.ends[middle] < time) low = middle + 1;
    else high = middle;
  }
  return row.begins[low] <= time ? low : -1;
}

function showTimeline(procedures) {
  const next = numbersIn("timeline-data");
  const [duration, spacing] = [next(), next()];
  const rows = Array.from({ length: next() }, () => readRow(next));
  const canvas = document.getElementById("timeline");
  const note = document.getElementById("timeline-note");
  const rowHeight = Math.max(Math.min(1, 8000 / rows.length), Math.min(22, Math.floor(520 / rows.length)));
  const view = { first: 0, length: duration };
  const width = () => canvas.clientWidth - margin.left;
  const timeAt = (x) => view.first + ((x - margin.left) / width()) * view.length;

  function drawAxis(pen) {
    const rough = (view.length * 140) / width();
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
    for (let time = Math.ceil(view.first / step) * step; time < view.first + view.length; time += step) {
      const x = margin.left + ((time - view.first) / view.length) * width();
      pen.fillRect(x, 4, 1, margin.top - 6);
      pen.fillText(timeText(time, step), x + 4, 10);
    }
  }

  // Each pixel shows one instant, so drawing takes the same time however many calls there are.
  function drawRow(pen, row, y) {
    let [from, colour] = [margin.left, outsideColour];
    for (let x = margin.left, right = canvas.clientWidth, each = view.length / width(); x <= right; ++x) {
      const call = x < right ? callAt(row, view.first + (x - margin.left + 0.5) * each) : -1;
      const here = call < 0 ? outsideColour : procedures[row.procedures[call]].colour;
      if (here === colour && x < right) continue;
      pen.fillStyle = colour;
      pen.fillRect(from, y, x - from, rowHeight > 4 ? rowHeight - 1 : rowHeight);
      [from, colour] = [x, here];
    }
  }

  function draw() {
    const pen = clearedPen(canvas, canvas.clientWidth, margin.top + rows.length * rowHeight + 8);
    const rowsALabel = 2 ** Math.max(0, Math.ceil(Math.log2(16 / rowHeight)));
    drawAxis(pen);
    rows.forEach((row, place) => {
      const y = margin.top + place * rowHeight;
      pen.fillStyle = "#1c2430";
      if (place % rowsALabel === 0) pen.fillText(row.thread ? `  thread ${row.thread}` : `rank ${row.rank}`, 0, y + rowHeight / 2);
      drawRow(pen, row, y);
    });
    note.textContent = `${timeText(view.length)} in view` + (spacing ? `; calls shorter than ${timeText(spacing)} are sampled` : "");
  }

  let frame = 0;
  function look(first, length) {
    view.length = Math.min(duration, Math.max(length, 100));
    view.first = Math.max(0, Math.min(first, duration - view.length));
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }
  const zoom = (factor, centre) => look(centre - (centre - view.first) * factor, view.length * factor);

  function describe(event) {
    const row = rows[Math.floor((event.offsetY - margin.top) / rowHeight)];
    if (!row || event.offsetX < margin.left) return;
    const time = timeAt(event.offsetX);
    const call = callAt(row, time);
    const doing = call < 0 ? "outside MPI" : `${procedures[row.procedures[call]].name} for ${timeText(row.ends[call] - row.begins[call])}`;
    note.textContent = `rank ${row.rank} at ${timeText(time, view.length / width())}: ${doing}`;
  }

  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event.offsetX));
  };
  canvas.onpointermove = (event) =>
    event.buttons ? look(view.first - (event.movementX / width()) * view.length, view.length) : describe(event);
  canvas.ondblclick = () => look(0, duration);
  canvas.onkeydown = ({ key }) => {
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[key];
    const shift = { ArrowLeft: -0.25, ArrowRight: 0.25 }[key];
    if (factor) zoom(factor, view.first + view.length / 2);
    if (shift) look(view.first + shift * view.length, view.length);
  };
  addEventListener("resize", draw);
  draw();
}

function showMatrix() {
  const next = numbersIn("matrix-data");
  const [ranks, ranksARow] = [next(), next()];
  const cells = Array.from({ length: next() }, () => ({ from: next(), to: next(), transfers: next(), bytes: next() }));
  const canvas = document.getElementById("matrix");
  const note = document.getElementById("matrix-note");
  const rowCount = Math.ceil(ranks / ranksARow);
  const size = Math.min(40, Math.floor(400 / rowCount) + 1);
  const [left, top] = [36, 18];
  const most = cells.reduce((bytes, cell) => Math.max(bytes, cell.bytes), 0);

  canvas.style.width = `${left + rowCount * size + 24}px`;
  const pen = clearedPen(canvas, left + rowCount * size + 24, top + rowCount * size + 8);
  for (let row = 0; row < rowCount; row += 2 ** Math.max(0, Math.ceil(Math.log2(30 / size)))) {
    pen.fillText(row * ranksARow, 0, top + (row + 0.5) * size);
    pen.fillText(row * ranksARow, left + (row + 0.5) * size - 4, 8);
  }
  pen.fillStyle = outsideColour;
  pen.fillRect(left, top, rowCount * size, rowCount * size);
  for (const cell of cells) {
    pen.fillStyle = `hsl(211 60% ${80 - 55 * Math.sqrt(cell.bytes / Math.max(most, 1))}%)`;
    pen.fillRect(left + cell.to * size, top + cell.from * size, size, size);
  }
  note.textContent = cells.length ? `The darkest cell is ${bytesText(most)}.` : "There were none.";

  const name = (row) => (ranksARow > 1 ? `ranks ${row * ranksARow}–${Math.min((row + 1) * ranksARow, ranks) - 1}` : `rank ${row}`);
  canvas.onpointermove = (event) => {
    const [from, to] = [Math.floor((event.offsetY - top) / size), Math.floor((event.offsetX - left) / size)];
    if (Math.min(from, to) < 0 || Math.max(from, to) >= rowCount) return;
    const cell = cells.find((each) => each.from === from && each.to === to) ?? { transfers: 0, bytes: 0 };
    note.textContent = `${name(from)} to ${name(to)}: ${bytesText(cell.bytes)} in ${cell.transfers} transfers`;
  };
}

showTimeline(readProcedures());
showMatrix();
