// Shows a profile of format version 1. Names come from the program, so they enter the page only as text
// nodes and attribute values, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const { job, pes } = profile;

const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const largest = (rows, value) => rows.reduce((most, row) => Math.max(most, value(row)), 0);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("time").namespaceURI, tag), attributes, children);

// Numbers.

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; ++unit) value /= step;
  return `${Number(value.toPrecision(3))} ${units[unit]}`.trim();
}
const time = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const count = (number) => (number < 1e7 ? number.toLocaleString("en-US") : scaled(number, 1000, ["", "k", "M", "G", "T"]));
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const orBlank = (format) => (value) => (value ? format(value) : "");

// In a large job, each column of the chart and each cell of the map stands for several PEs.
const groupSize = profile.traffic.pes_per_cell;
const groups = Math.ceil(job.pes / groupSize);
const membersOf = (group) => pes.slice(group * groupSize, (group + 1) * groupSize);

function nameOfGroup(group) {
  const members = membersOf(group);
  return members.length === 1 ? `PE ${members[0].pe}` : `PEs ${members[0].pe}–${members.at(-1).pe}`;
}

function labelledGroups(most) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(groups / most)));
  return Array.from({ length: Math.ceil(groups / step) }, (_, i) => i * step);
}

// Without the profiler's own time. The calls of several threads can add up to more than the time that has passed.
const spanOf = (pe) => Math.max(pe.recorded_ns - (pe.profiler_ns ?? 0), pe.time_ns);
const waitOf = (row) => row.peer_wait_ns + row.transfer_wait_ns;

function showHeader() {
  document.title = `${job.program}: Isoshmem profile`;
  byId("program").textContent = job.program;
  byId("job").textContent = [
    `${plural(job.pes, "PE")} on ${plural(job.nodes, "node")}`,
    `atomics by ${job.atomics.toUpperCase()}`,
    job.began.replace("T", " ").replace("Z", " UTC"),
    `Isoshmem ${job.library_version}`,
  ].join(" · ");

  for (const { percent: share, text, remedy } of profile.findings ?? []) {
    const words = html("div", {}, html("p", {}, text), html("p", { class: "note" }, remedy));
    byId("findings").append(html("li", {}, html("b", {}, `${share}%`), words));
  }

  const total = (field) => sum(pes, (pe) => pe[field] ?? 0);
  const headline = {
    "Time recorded": time(largest(pes, (pe) => pe.recorded_ns)),
    "In OpenSHMEM": percent(total("time_ns"), sum(pes, spanOf)),
    "Waiting for other PEs": percent(total("peer_wait_ns"), sum(pes, spanOf)),
    Calls: count(total("calls")),
    Data: bytes(total("bytes")),
  };
  for (const [name, value] of Object.entries(headline)) {
    byId("headline").append(html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  }

  const warn = (text) => byId("warnings").append(html("p", {}, text));
  if (job.check) warn("The checker was on, and its work is in these times.");
  if (job.late_delivery) warn("Late delivery was on, and its delays are in these times.");
  if (total("profiler_ns") > total("recorded_ns") / 20) {
    warn(`The profiler took ${percent(total("profiler_ns"), total("recorded_ns"))} of the recorded time. The shares here leave that out.`);
  }
  if (pes.some((pe) => pe.threads > 1)) {
    warn("Several threads made calls. Their times are added up, so the share of OpenSHMEM is overstated.");
  }
  if (profile.trace?.untraced_calls) {
    warn(`The timeline was full, and lacks ${plural(profile.trace.untraced_calls, "call")}. This page has them all.`);
  }
}

function showTimeChart() {
  const parts = [
    ["waiting for other PEs", "--peer", (pe) => pe.peer_wait_ns],
    ["waiting for transfers", "--transfer", (pe) => pe.transfer_wait_ns],
    ["working in OpenSHMEM", "--library", (pe) => pe.time_ns - waitOf(pe)],
    ["in the program", "--program", (pe) => spanOf(pe) - pe.time_ns],
  ];
  for (const [name, colour] of parts) {
    byId("time-legend").append(html("i", { style: `background: var(${colour})` }), name);
  }

  const [left, top, width, height] = [64, 8, 1136, 140];
  const chart = fill(byId("time"), { viewBox: `0 0 ${left + width} ${top + height + 20}` }, []);
  const most = largest(pes, spanOf) || 1;
  for (const share of [0, 0.5, 1]) {
    const y = top + height * (1 - share);
    chart.append(
      svg("line", { x1: left, x2: left + width, y1: y, y2: y }),
      svg("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, time(most * share)),
    );
  }

  const pitch = width / groups;
  const gap = groups <= 64 ? pitch * 0.2 : 0;
  for (let group = 0; group < groups; ++group) {
    const members = membersOf(group);
    const column = svg("g", { "shape-rendering": "crispEdges" });
    let y = top + height;
    const words = parts.map(([name, colour, value]) => {
      const mean = sum(members, value) / members.length;
      const size = (height * mean) / most;
      y -= size;
      const x = left + group * pitch + gap / 2;
      column.append(svg("rect", { x, y, width: pitch - gap, height: size, style: `fill: var(${colour})` }));
      return `${time(mean)} ${name}`;
    });
    column.onpointerenter = () => {
      byId("time-readout").textContent = `${nameOfGroup(group)}${groupSize > 1 ? ", mean" : ""}: ${words.join(", ")}`;
    };
    chart.append(column);
  }
  for (const group of labelledGroups(16)) {
    const place = { x: left + (group + 0.5) * pitch, y: top + height + 16, "text-anchor": "middle" };
    chart.append(svg("text", place, `PE ${group * groupSize}`));
  }

  const byWait = [...pes].sort((one, other) => one.peer_wait_ns - other.peer_wait_ns);
  const mention = (pe) => `PE ${pe.pe} (${time(pe.peer_wait_ns)})`;
  chart.onpointerleave = () => {
    byId("time-readout").textContent =
      job.pes > 1 ? `${mention(byWait.at(-1))} waits longest for others, and ${mention(byWait[0])} least.` : "";
  };
  chart.onpointerleave();
}

// The heat map.

const ramp = [[250, 222, 130], [244, 150, 62], [205, 62, 78], [120, 28, 109], [40, 17, 89]];
if (matchMedia("(prefers-color-scheme: dark)").matches) ramp.reverse().splice(0, 1, [72, 48, 140]);

function colourAt(share) {
  const place = share * (ramp.length - 1);
  const low = Math.min(Math.floor(place), ramp.length - 2);
  return `rgb(${ramp[low].map((value, i) => Math.round(value + (ramp[low + 1][i] - value) * (place - low)))})`;
}

function showMapAxes() {
  const [left, top, side] = [56, 36, 512];
  const [width, height] = [left + side, top + side];
  const axes = fill(byId("map-axes"), { viewBox: `0 0 ${width} ${height}` }, [
    svg("text", { x: left + side / 2, y: 11, "text-anchor": "middle" }, "target PE"),
    svg("text", { transform: `translate(11 ${top + side / 2}) rotate(-90)`, "text-anchor": "middle" }, "calling PE"),
  ]);
  const pitch = side / groups;
  for (const group of labelledGroups(job.pes > 1000 ? 8 : 16)) {
    const [middle, label] = [(group + 0.5) * pitch, String(group * groupSize)];
    axes.append(
      svg("text", { x: left + middle, y: top - 6, "text-anchor": "middle" }, label),
      svg("text", { x: left - 6, y: top + middle + 4, "text-anchor": "end" }, label),
    );
  }
  const nodeStarts = pes.filter((pe, i) => i > 0 && pe.node !== pes[i - 1].node);
  for (const { pe } of nodeStarts.length < 32 ? nodeStarts : []) {
    const at = (pe / groupSize) * pitch;
    axes.append(
      svg("line", { x1: left + at, x2: left + at, y1: top, y2: height }),
      svg("line", { x1: left, x2: width, y1: top + at, y2: top + at }),
    );
  }
  const of = (part, whole) => `${(100 * part) / whole}%`;
  Object.assign(byId("map-cells").style, { left: of(left, width), top: of(top, height), width: of(side, width) });
}

function paintMap() {
  const cells = new Map();
  for (const kind of byId("traffic-kind").value.split(" ")) {
    for (const [from, to, operations, size] of profile.traffic[kind]) {
      const cell = cells.get(from * groups + to) ?? { from, to, operations: 0, bytes: 0 };
      cell.operations += operations;
      cell.bytes += size;
      cells.set(from * groups + to, cell);
    }
  }
  const measure = byId("traffic-measure").value;
  const used = [...cells.values()].sort((one, other) => one[measure] - other[measure]);
  const isLinear = byId("traffic-scale").value === "linear";
  const stretch = isLinear ? (value) => value : Math.log;
  const [least, most] = [isLinear ? 0 : used[0]?.[measure], used.at(-1)?.[measure]];

  const canvas = fill(byId("map-cells"), { width: groups, height: groups }, []);
  const pen = canvas.getContext("2d");
  for (const cell of used) {
    pen.fillStyle = colourAt(most > least ? (stretch(cell[measure]) - stretch(least)) / (stretch(most) - stretch(least)) : 1);
    pen.fillRect(cell.to, cell.from, 1, 1);
  }

  const format = measure === "bytes" ? bytes : count;
  const gradient = `background: linear-gradient(90deg, ${ramp.map((colour) => `rgb(${colour})`)})`;
  byId("map-legend").replaceChildren(
    ...(used.length ? [format(least), html("i", { class: "ramp", style: gradient }), format(most)] : []),
  );

  const describe = ({ from, to, operations, bytes: size }) =>
    `${nameOfGroup(from)} → ${nameOfGroup(to)}: ${bytes(size)} in ${plural(operations, "operation")}`;
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const groupAt = (offset) => Math.max(0, Math.min(groups - 1, Math.floor((offset / canvas.clientWidth) * groups)));
    const [from, to] = [groupAt(offsetY), groupAt(offsetX)];
    byId("map-readout").textContent = describe(cells.get(from * groups + to) ?? { from, to, operations: 0, bytes: 0 });
  };
  canvas.onpointerleave = () => {
    byId("map-readout").textContent = used.length ? `Busiest: ${describe(used.at(-1))}` : "There were no such operations.";
  };
  canvas.onpointerleave();
}

// Tables. A column has a heading and a `value` of each row. One with a `format` holds numbers, perhaps with a
// `bar` behind them; `hint` gives a tooltip.

function fillTable(table, columns, rows, headingOf = (column) => html("th", { class: column.format ? undefined : "text" }, column.heading)) {
  const most = columns.map((column) => column.bar && largest(rows, column.value));
  const cellOf = (row) => (column, i) => {
    const value = column.value(row);
    if (!column.format) return html("td", { class: "text", title: column.hint?.(row) ?? value }, value);
    const bar = column.bar ? { class: "bar", style: `--share: ${percent(value, most[i])}` } : {};
    return html("td", { ...bar, title: column.hint?.(row) }, column.format(value, row));
  };
  const body = html("tbody");
  for (const row of rows) body.append(html("tr", {}, ...columns.map(cellOf(row))));
  table.replaceChildren(html("thead", {}, html("tr", {}, ...columns.map(headingOf))), body);
}

// A table that can be sorted and searched, and shows its first rows until asked for all.
function showList(id, columns, rows, sortedBy, firstRows) {
  const [table, more] = [html("table"), html("button")];
  const search = html("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name" });
  const names = columns.filter((column) => !column.format);
  let order = columns.find((column) => column.heading === sortedBy);
  let sign = -1;
  let limit = firstRows;

  function headingOf(column) {
    const button = html("button", {}, column.heading);
    button.onclick = () => {
      sign = column === order ? -sign : column.format ? -1 : 1;
      order = column;
      draw();
    };
    const direction = sign < 0 ? "descending" : "ascending";
    return html("th", { class: column.format ? undefined : "text", "aria-sort": column === order ? direction : undefined }, button);
  }

  function draw() {
    const wanted = search.value.toLowerCase();
    const found = rows.filter((row) => !wanted || names.some((name) => name.value(row).toLowerCase().includes(wanted)));
    const compare = order.format ? (one, other) => one - other : new Intl.Collator("en", { numeric: true }).compare;
    found.sort((one, other) => sign * compare(order.value(one), order.value(other)));
    fillTable(table, columns, found.slice(0, limit), headingOf);
    more.textContent = `Show all ${count(found.length)}`;
    more.hidden = found.length <= limit;
  }

  search.oninput = draw;
  search.hidden = rows.length <= firstRows || names.length === 0;
  more.onclick = () => {
    limit = Infinity;
    draw();
  };
  byId(id).append(search, table, html("p", {}, more));
  draw();
}

function showRoutes() {
  const rows = Object.entries(profile.routes).map(([name, volume]) => ({ name, ...volume }));
  const meanings = {
    direct: "Loads and stores within a node",
    cma: "Copies by the kernel within a node",
    rma: "The NIC's put, get and atomics",
    am: "Active messages, which the target's CPU executes",
  };
  fillTable(byId("routes"), [
    { heading: "Route", value: (row) => row.name, hint: (row) => meanings[row.name] },
    { heading: "Operations", value: (row) => row.operations, format: count, bar: true },
    { heading: "Bytes", value: (row) => row.bytes, format: bytes, bar: true },
  ], rows.filter((row) => row.operations));
}

const kinds = { put: "Puts", get: "Gets", atomic: "Atomics", collective: "Collectives" };

function showSizes() {
  const classes = Object.values(profile.sizes).flat();
  const limits = [...new Set(classes.map((row) => row.up_to))].sort((one, other) => one - other);
  const within = (rows, limit, field) => sum(rows, (row) => (row.up_to === limit ? row[field] : 0));
  fillTable(byId("sizes"), [
    { heading: "Size", value: (limit) => `≤ ${bytes(limit)}`, hint: (limit) => `More than ${bytes(Math.floor(limit / 2))}` },
    ...Object.entries(kinds).map(([kind, heading]) => ({
      heading,
      value: (limit) => within(profile.sizes[kind], limit, "operations"),
      format: orBlank(count),
      bar: true,
    })),
    { heading: "Bytes", value: (limit) => within(classes, limit, "bytes"), format: bytes, bar: true },
  ], limits);
}

function showMemory() {
  const rows = profile.memory ?? [];
  byId("memory-section").hidden = rows.length === 0;
  showList("memory", [
    { heading: "Name", value: (row) => row.name },
    ...Object.entries(kinds).map(([kind, heading]) => ({ heading, value: (row) => row[kind].operations, format: orBlank(count) })),
    { heading: "Bytes", value: (row) => sum(Object.keys(kinds), (kind) => row[kind].bytes), format: bytes, bar: true },
  ], rows, "Bytes", 10);
}

function showLists() {
  const field = (heading, name, format, bar) => ({ heading, value: (row) => row[name], format, bar });
  const routine = field("Routine", "routine");
  const [calls, data] = [field("Calls", "calls", count), field("Bytes", "bytes", orBlank(bytes))];
  const measures = [
    calls,
    data,
    field("Time", "time_ns", time, true),
    { heading: "Waiting", value: waitOf, format: orBlank(time) },
    { heading: "Mean", value: (row) => row.time_ns / row.calls, format: time },
    field("Longest", "longest_call_ns", time),
    {
      heading: "Imbalance",
      value: (row) => (row.time_ns ? (row.most_pe_time_ns * row.pes) / row.time_ns : 1),
      format: (ratio, row) => `${row.pes > 1 ? `${ratio.toFixed(1)}×` : "only"} PE ${row.most_time_pe}`,
      hint: (row) => `From ${time(row.least_pe_time_ns)} to ${time(row.most_pe_time_ns)} on ${plural(row.pes, "PE")}`,
    },
  ];
  const placeOf = (file, line) => (line ? `${file}:${line}` : file || "(no site)");
  const place = {
    heading: "Place",
    value: (site) => placeOf(site.file.split("/").at(-1), site.line),
    hint: (site) => placeOf(site.file, site.line),
  };
  showList("routines", [routine, ...measures], profile.routines, "Time", 10);
  const operation = { heading: "Operation", value: (site) => site.operation ?? "" };
  const last = {
    heading: "Waits least",
    value: (site) => (site.pes > 1 && site.peer_wait_ns ? (site.least_wait_pe ?? -1) : -1),
    format: (pe) => (pe < 0 ? "" : `PE ${pe}`),
  };
  const names = [routine, ...(profile.sites.some(operation.value) ? [operation] : []), field("Function", "function"), place];
  showList("sites", [...names, ...measures, last], profile.sites, "Time", 20);
  showList("pes", [
    field("PE", "pe", String),
    field("Node", "node", String),
    field("Threads", "threads", String),
    calls,
    data,
    field("Recorded", "recorded_ns", time),
    field("In OpenSHMEM", "time_ns", time, true),
    field("Waiting for PEs", "peer_wait_ns", time, true),
    field("Waiting for transfers", "transfer_wait_ns", time, true),
  ], pes, "Waiting for PEs", 8);
}

showHeader();
showTimeChart();
showMapAxes();
paintMap();
for (const control of document.querySelectorAll(".controls select")) control.onchange = paintMap;
showRoutes();
showSizes();
showMemory();
showLists();
