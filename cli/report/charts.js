// Draws time on canvases. A view is the {start, end} that a canvas shows.

let palette;

function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const names = ["model", "tool", "waiting", "waiting-soft", "provisioning", "delegation", "failed", "line", "faint"];
  palette = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  // Waiting time is striped, so that it differs from work by more than its colour.
  const tile = withAttributes(element("canvas"), { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = palette["waiting-soft"];
  tile.fillRect(0, 0, 6, 6);
  tile.fillStyle = palette.waiting;
  for (let y = 0; y < 6; ++y) for (const x of [6 - y, 7 - y]) tile.fillRect(x % 6, y, 1, 1);
  palette.waiting = tile.createPattern(tile.canvas, "repeat");
}

/** Clears a canvas, and gives what is needed to draw a view on it. */
function surface(canvas, width, height, view) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  // The margin keeps what happens at the very end in sight.
  const scale = (width - 3) / (view.end - view.start);
  return { pen, width, height, x: (time) => (time - view.start) * scale };
}

/** Round times, at least 70 pixels apart, and their labels. */
function ticksOf(view, width) {
  const least = Math.max(((view.end - view.start) * 70) / width, 1);
  const [unit, name] = [[3.6e9, "h"], [6e7, "min"], [1e6, "s"], [1e3, "ms"], [1, "µs"]]
    .find(([size]) => view.end >= size * 2 && (size < 6e7 || least >= size / 2)) ?? [1, "µs"];
  const power = 10 ** Math.floor(Math.log10(least / unit));
  const gap = [1, 2, 5, 10].map((times) => times * power * unit).find((each) => each >= least);
  const ticks = [];
  for (let at = Math.ceil(view.start / gap); at * gap <= view.end; ++at)
    ticks.push({ time: at * gap, label: `${Number(((at * gap) / unit).toPrecision(12))} ${name}` });
  return ticks;
}

function drawGrid({ pen, height, x }, ticks) {
  pen.fillStyle = palette.line;
  for (const { time } of ticks) pen.fillRect(Math.round(x(time)), 0, 1, height);
  pen.fillStyle = palette.faint;
  for (const { start } of run.segments.slice(1))
    for (let y = 0; y < height; y += 7) pen.fillRect(Math.round(x(start)), y, 1, 4);
}

function drawBar({ pen, width, height, x }, start, end, thickness, fill) {
  const left = Math.max(x(start), -4);
  const right = Math.min(x(end), width + 4);
  if (right < left) return;
  pen.fillStyle = fill;
  pen.beginPath();
  pen.roundRect(left, (height - thickness) / 2, Math.max(right - left - 0.5, 2), thickness, 2.5);
  pen.fill();
}

function drawCalls(on, calls, thickness) {
  for (const { start, sent, wasSent } of calls)
    if (!wasSent || on.x(sent) - on.x(start) >= 0.5) drawBar(on, start, sent, thickness, palette.waiting);
  // The briefest calls are drawn last. Otherwise the next call would cover them.
  const worked = calls.filter((call) => call.wasSent);
  for (const call of worked.sort((one, other) => other.end - other.sent - (one.end - one.sent)))
    drawBar(on, call.sent, call.end, thickness, palette[call.state === "failed" ? "failed" : callColour(call)]);
}

function drawLives(on, step) {
  const isBracket = step.children.length > 0;
  on.pen.globalAlpha = isBracket ? 0.7 : 0.4;
  for (const life of step.lives)
    drawBar(on, life.start, life.end, isBracket ? 4 : 2, palette[life.state === "failed" ? "failed" : "faint"]);
  on.pen.globalAlpha = 1;
}

/** Stacks how many calls work and wait in each column. Gives the tallest stack. */
function drawLoad({ pen, width, height, x }, calls, margin) {
  const columns = Math.ceil(width);
  const layers = ["provisioning", "model", "tool", "waiting"];
  // Each layer stores its change from one column to the next, so a long call costs no more than a short one.
  const changes = Object.fromEntries(layers.map((name) => [name, new Float64Array(columns + 2)]));
  const change = (layer, time, by) => {
    const at = Math.min(Math.max(x(time), 0), columns);
    const column = Math.floor(at);
    changes[layer][column] += by * (1 - (at - column));
    changes[layer][column + 1] += by * (at - column);
  };
  for (const call of calls) {
    change("waiting", call.start, 1);
    change("waiting", call.sent, -1);
    change(callColour(call), call.sent, 1);
    change(callColour(call), call.end, -1);
  }
  const loads = Object.values(changes);
  for (const load of loads) for (let at = 1; at < columns; ++at) load[at] += load[at - 1];
  let peak = 0;
  for (let at = 0; at < columns; ++at)
    peak = Math.max(peak, loads.reduce((sum, load) => sum + load[at], 0));
  const floors = new Float64Array(columns).fill(height - margin);
  const scale = (height - 2 * margin - 3) / Math.max(peak, 1);
  for (const layer of layers) {
    pen.beginPath();
    for (let at = 0; at < columns; ++at) {
      if (changes[layer][at] < 1e-3) continue;
      // A minimum height keeps a few working calls visible under thousands of waiting ones.
      const tall = Math.max(changes[layer][at] * scale, 1.5);
      pen.rect(at, (floors[at] -= tall), 1, tall);
    }
    pen.fillStyle = palette[layer];
    pen.fill();
  }
  return peak;
}
