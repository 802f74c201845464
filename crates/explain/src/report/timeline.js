
// One lane for each thread. What a class sets off hangs below it.

const MOST_LANES = 16;
const MOST_DEPTH = 24;
const ROW = 5;
const TALL_ROW = 15;
const AXIS = 20;
const LABEL = 17;

function makeLanes() {
  const lanes = new Map();
  for (const it of spans.sort((a, b) => a.start - b.start || b.total - a.total)) {
    const lane = lanes.get(it.thread) ?? lanes.set(it.thread, { name: data.threads[it.thread], rows: [], open: [], busy: 0 }).get(it.thread);
    // Times are rounded, so neighbours may seem to overlap by a microsecond.
    while (lane.open.length && lane.open[lane.open.length - 1] <= it.start + 1) lane.open.pop();
    if (lane.open.length < MOST_DEPTH) (lane.rows[lane.open.length] ??= []).push(it);
    lane.open.push(it.start + it.total);
    lane.busy += it.own;
  }
  const busiest = [...lanes.values()].sort((a, b) => b.busy - a.busy);
  const rest = busiest.splice(MOST_LANES);
  if (rest.length) byId("hidden-threads").textContent = `${count(rest.length, "more thread", "more threads")} spent ${duration(sum(rest, it => it.busy))} on classes.`;
  return busiest;
}

function showTimeline() {
  const canvas = byId("timeline"), tip = byId("tip"), context = canvas.getContext("2d"), lanes = makeLanes();
  let view = [0, data.end], drag = null, hits = [];
  const timeAt = x => view[0] + (view[1] - view[0]) * x / canvas.clientWidth;

  function layOut() {
    const isZoomed = view[1] - view[0] < data.end;
    let top = AXIS;
    hits = [];
    for (const lane of lanes) {
      lane.top = top;
      top += LABEL;
      lane.rows.forEach((items, depth) => {
        const visible = items.filter(it => it.start < view[1] && it.start + it.total >= view[0]);
        const isWide = it => it.total * canvas.clientWidth > 50 * (view[1] - view[0]);
        const height = (isZoomed || depth < 3) && visible.some(isWide) ? TALL_ROW : ROW;
        if (visible.length) hits.push({ top, height, items: visible }), top += height;
      });
      top += 4;
    }
    byId("reset").hidden = !isZoomed;
    return top;
  }

  function draw() {
    const width = canvas.clientWidth, height = layOut(), style = getComputedStyle(canvas);
    const colour = name => style.getPropertyValue(name === "link" ? "--link-phase" : `--${name}`);
    const colours = Object.fromEntries(Object.keys(KINDS).map(kind => [kind, colour(kind)]));
    const x = time => (time - view[0]) * width / (view[1] - view[0]);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio }).style.height = `${height}px`;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";

    const rough = (view[1] - view[0]) * 110 / width, unit = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map(factor => factor * unit).find(it => it >= rough);
    for (let time = Math.ceil(view[0] / step) * step; time < view[1]; time += step) {
      context.fillStyle = colour("line");
      context.fillRect(Math.round(x(time)), 0, 1, height);
      context.fillStyle = colour("muted");
      context.fillText(`${(time / 1e3).toLocaleString("en")} ms`, x(time) + 4, 11);
    }
    context.fillStyle = colour("text");
    for (const lane of lanes) context.fillText(`${lane.name} · ${duration(lane.busy)}`, 4, lane.top + 12);
    for (const { top, height, items } of hits) {
      let painted = -1;
      for (const it of items) {
        const left = Math.max(0, x(it.start)), right = Math.min(width, x(it.start + it.total));
        if (right < painted) continue;
        painted = Math.max(right, left + 0.6);
        context.fillStyle = colours[it.kind];
        context.fillRect(left, top, painted - left - (right - left > 4 ? 1 : 0), height - 1);
        if (height === TALL_ROW && right - left > 30) {
          context.fillStyle = it.kind === "init" ? "#000" : "#fff";
          context.fillText(simpleName(it.item.name).slice(0, (right - left - 6) / 6.5), left + 3, top + 11, right - left - 6);
        }
      }
    }
    if (drag?.to !== undefined) {
      context.fillStyle = "#8884";
      context.fillRect(drag.from, 0, drag.to - drag.from, height);
    }
  }

  function spanAt({ offsetX, offsetY }) {
    const items = hits.find(({ top, height }) => offsetY >= top && offsetY < top + height)?.items ?? [];
    const near = reach => items.find(it => it.start <= timeAt(offsetX + reach) && it.start + it.total >= timeAt(offsetX - reach));
    return near(0) ?? near(2);
  }

  canvas.onpointerdown = event => {
    drag = { from: event.offsetX };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = event => {
    if (drag && Math.abs(event.offsetX - drag.from) > 4) drag.to = event.offsetX, draw();
    const it = !drag && spanAt(event);
    tip.hidden = !it;
    if (!it) return;
    tip.textContent = `${it.item.name}: ${KINDS[it.kind]}, ${duration(it.total)}`;
    tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 16}px`;
  };
  canvas.onpointerup = event => {
    const range = drag?.to === undefined ? null : [drag.from, drag.to].map(timeAt).sort((a, b) => a - b), clicked = spanAt(event);
    drag = null;
    if (range) view = [Math.max(0, range[0]), Math.max(range[1], range[0] + 20)], draw();
    else if (clicked) showStory(clicked.item);
  };
  canvas.onpointerleave = () => tip.hidden = true;
  byId("reset").onclick = () => {
    view = [0, data.end];
    draw();
  };
  addEventListener("resize", draw);
  draw();
}
