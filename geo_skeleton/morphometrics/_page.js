// The morphospace of the report, and beside it the shape that is pointed at.
"use strict";
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const bytes = atob(data.shapes);
const config = { responsive: true, displayModeBar: false };
let camera = { eye: { x: 0.3, y: -0.5, z: 2.3 }, up: { x: 0, y: 1, z: 0 } };
const symbols = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"];

// Plotly reads tags and entities in any label.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// The landmarks of a shape, from little-endian 16-bit integers. Shape 0 is the mean.
function landmarks(shape) {
  const coordinate = (at) => ((bytes.charCodeAt(2 * at) << 16) | (bytes.charCodeAt(2 * at + 1) << 24)) >> 16;
  return data.numbers.map((_, point) =>
    Array.from({ length: data.dim }, (_, axis) => coordinate((shape * data.numbers.length + point) * data.dim + axis)),
  );
}

// A trace through points, which null breaks.
function trace(points, style) {
  const axes = [..."xyz".slice(0, data.dim)].map((name, axis) => [name, points.map((point) => point && point[axis])]);
  return { type: data.dim === 3 ? "scatter3d" : "scatter", hoverinfo: "skip", ...Object.fromEntries(axes), ...style };
}

function drawShape() {
  const mean = landmarks(0);
  const factor = Number(element("magnify").value);
  const shape = landmarks(element("shown").selectedIndex).map((point, index) =>
    point.map((value, axis) => mean[index][axis] + factor * (value - mean[index][axis])),
  );
  const size = (mean.length > 100 ? 4 : 8) / (data.dim - 1);
  const lines = (points, color) => trace(points, { mode: "lines", line: { color, width: data.dim } });
  const links = (points) => data.edges.flatMap(([from, to]) => [points[from], points[to], null]);
  const traces = [
    lines(links(mean), "#b8b8b8"),
    trace(mean, { mode: "markers", marker: { color: "#b8b8b8", size } }),
    lines(mean.flatMap((point, index) => [point, shape[index], null]), "#d55e00"),
    lines(links(shape), "#0072b2"),
    trace(shape, {
      mode: "markers",
      marker: { color: "#0072b2", size },
      hoverinfo: "text",
      text: data.numbers.map((number) => `Landmark ${number}`),
    }),
  ];
  // One frame for all shapes, so that only what differs moves.
  const ranges = data.reach.map((reach) => [-1, 1].map((sign) => sign * Math.max(1.1, 0.9 + 0.1 * factor) * reach));
  const [xaxis, yaxis, zaxis] = ranges.map((range) => ({ range, visible: false }));
  const [x, y, z] = data.reach.map((reach) => (1.7 * reach) / Math.max(...data.reach));
  const view =
    data.dim === 3
      ? { scene: { xaxis, yaxis, zaxis, aspectratio: { x, y, z }, dragmode: "orbit", camera } }
      : { xaxis, yaxis: { ...yaxis, scaleanchor: "x" } };
  const margin = { l: 0, r: 0, t: 0, b: 0 };
  return Plotly.react("shape", traces, { ...view, margin, showlegend: false, uirevision: "kept" }, config);
}

function drawMorphospace() {
  const [across, up] = ["across", "up"].map((id) => element(id).selectedIndex);
  const traces = data.groups.map(([name, rows], index) => ({
    type: "scatter",
    mode: "markers",
    name: plain(name),
    x: rows.map((row) => data.scores[row][across]),
    y: rows.map((row) => data.scores[row][up]),
    customdata: rows,
    text: rows.map((row) => plain(data.names[1 + row])),
    hoverinfo: "text",
    marker: { color: data.palette[index % data.palette.length], symbol: symbols[index % symbols.length], size: 9 },
  }));
  const axis = (index) => ({ title: { text: data.components[index] }, showgrid: false, zerolinecolor: "#ccc", automargin: true });
  const layout = {
    xaxis: axis(across),
    yaxis: { ...axis(up), scaleanchor: "x" },
    hovermode: "closest",
    showlegend: traces.length > 1,
    margin: { l: 60, r: 10, t: 15, b: 50 },
  };
  return Plotly.react("morphospace", traces, layout, config);
}

for (const [id, names] of [["across", data.components], ["up", data.components], ["shown", data.names]]) {
  for (const name of names) element(id).add(new Option(name));
}
element("up").selectedIndex = Math.min(1, data.components.length - 1);
element("across").onchange = element("up").onchange = drawMorphospace;
element("shown").onchange = element("magnify").onchange = drawShape;
// Plotly saves a turned camera in the first layout that it was given, so the next shape would lose it.
drawShape().then((view) => view.on("plotly_relayout", (change) => (camera = change["scene.camera"] ?? camera)));
drawMorphospace().then((chart) =>
  chart.on("plotly_hover", ({ points }) => {
    element("shown").selectedIndex = 1 + points[0].customdata;
    drawShape();
  }),
);
