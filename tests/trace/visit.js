// Uses a trace's page, and leaves what it has seen on the page around it.
{
  const seen = {};
  const text = (id) => document.getElementById(id).textContent;
  const box = timeline.getBoundingClientRect();
  const at = (fraction) => ({ clientX: box.left + 64 + fraction * (box.width - 64), clientY: box.top + 26, cancelable: true });
  const touch = (type, pointerId, fraction) => timeline.dispatchEvent(new PointerEvent(type, { pointerId, ...at(fraction) }));
  const wheel = (fields) => !timeline.dispatchEvent(new WheelEvent("wheel", { ...fields, ...at(0.5) }));
  const press = (key, target = timeline) => target.dispatchEvent(new KeyboardEvent("keydown", { key }));
  timeline.setPointerCapture = () => {}; // these pointers are not real

  seen["too wide"] = [document.documentElement, ...document.querySelectorAll(".table")].some((each) => each.scrollWidth > each.clientWidth);
  seen.colour = `${timeline.getContext("2d").getImageData(100, 26, 1, 1).data}`;
  touch("pointerdown", 1, 0.5);
  touch("pointerup", 1, 0.5);
  seen["tap"] = text("timeline-note");
  press("n");
  seen["next call"] = text("timeline-note");
  press("ArrowDown");
  seen["down"] = text("timeline-note");
  press("+");
  seen["plus"] = text("timeline-view");
  press("0");
  seen["zero"] = text("timeline-view");
  seen["wheel takes the page's scrolling"] = wheel({ deltaY: -100 });
  for (let step = 0; step < 5; ++step) wheel({ deltaY: -2, ctrlKey: true });
  seen["trackpad pinch"] = text("timeline-view");
  wheel({ deltaX: 30 });
  seen["sideways"] = text("timeline-view");
  reset.click();
  seen["reset"] = text("timeline-view");
  touch("pointerdown", 1, 0.25);
  touch("pointerdown", 2, 0.5);
  touch("pointermove", 2, 0.75);
  seen["fingers"] = text("timeline-view");
  press("ArrowDown", matrix);
  press("ArrowDown", matrix);
  seen["matrix"] = text("matrix-note");
  const shownRows = () => document.querySelectorAll("#procedures tbody tr:not([hidden])").length;
  seen.rows = [shownRows()];
  document.querySelector(".table + button").click();
  seen.rows.push(shownRows());
  parent.document.body.dataset.seen = JSON.stringify(seen);
}
