// The review screen. `asked`, `controls` and `pane` are HTML in which review_html.py has escaped every text.
const DOUBLE_PRESS_MS = 200;
const LOCKED_FOR_MS = 5000; // if no answer comes, as when the connection broke, the keys then work again
const SCROLL_BY = { ArrowDown: 160, ArrowUp: -160 };
// The note's field is never drawn again, so it keeps the focus and its letters are never taken for keys.
const SKELETON = `
  <div class="pf-desk">
    <div class="pf-asked"></div>
    <input class="pf-note" aria-label="Note" placeholder="A note, if you like (press /)">
    <div class="pf-controls"></div>
  </div>
  <div class="pf-pane"></div>`;

export default function show(component) {
  const { data, parentElement, setTriggerValue } = component;
  const screen = parentElement.querySelector(".pf-review") ?? newScreen(parentElement);

  // The next item waits out a double press, so that the second half meets the old item, which is locked.
  clearTimeout(screen.waiting);
  const early = screen.pressed ? screen.pressed.at + DOUBLE_PRESS_MS - performance.now() : 0;
  if (early > 0) {
    screen.waiting = setTimeout(show, early, component);
    return;
  }
  screen.send = (press) => setTriggerValue("press", press);
  if (screen.shown.drawing !== data.drawing) drawDesk(screen, data);
  if (screen.shown.view !== data.view) drawPane(screen.querySelector(".pf-pane"), data.pane);
  screen.shown = data;
  screen.style.setProperty("--top", `${screen.getBoundingClientRect().top + scrolledBy(screen)}px`);
}

function newScreen(parent) {
  const screen = parent.appendChild(document.createElement("div"));
  screen.className = "pf-review";
  screen.innerHTML = SKELETON;
  screen.shown = {};
  screen.addEventListener("input", () => screen.pressed || keepDraft(screen));
  screen.addEventListener("click", (event) => event.detail < 2 && press(screen, event.target.closest("[data-letter]")));

  window.reviewListeners?.abort();
  window.reviewListeners = new AbortController();
  const options = { capture: true, signal: window.reviewListeners.signal };
  window.addEventListener("keydown", (event) => screen.isConnected && onKey(screen, event), options);
  // A list in the sidebar keeps the focus after a choice, and would take the next keys as typing.
  window.addEventListener("click", (event) => {
    if (screen.isConnected && event.target.closest('[role="option"]')) setTimeout(() => document.activeElement.blur(), 50);
  }, options);
  return screen;
}

function drawDesk(screen, data) {
  const note = field(screen, "note");
  const { pressed, shown } = screen;
  const typedAhead = pressed && note.value; // since the press, so it is meant for what comes now
  const wasSaved = pressed?.decides && shown.turn !== data.turn;
  if (wasSaved) sessionStorage.removeItem(shown.item);

  screen.querySelector(".pf-asked").innerHTML = data.asked;
  screen.querySelector(".pf-controls").innerHTML = data.controls;
  if (shown.item !== data.item) screen.querySelector(".pf-asked").scrollTop = 0;
  screen.classList.toggle("pf-empty", !data.item);
  screen.pressed = null;

  const values = { note: data.note, ...JSON.parse(sessionStorage.getItem(data.item)) };
  if (typedAhead) values.note = typedAhead;
  for (const [name, value] of Object.entries(values)) {
    const input = field(screen, name);
    if (input && input.value !== value) input.value = value;
  }
  if (typedAhead) keepDraft(screen, data.item);
}

// Each box scrolls to its first quote, and the pane to the first of those.
function drawPane(pane, html) {
  pane.innerHTML = html;
  pane.scrollTop = 0;
  for (const mark of [...pane.querySelectorAll("mark")].reverse()) {
    const box = mark.closest(".pf-text");
    box.scrollTo(Math.max(0, mark.offsetLeft - box.clientWidth + 160), Math.max(0, mark.offsetTop - 50));
  }
  const below = pane.querySelector("mark")?.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (below > pane.clientHeight - 60) pane.scrollTop = below - pane.clientHeight / 2;
}

// One press a drawing.
function press(screen, button) {
  const isLocked = screen.pressed && performance.now() - screen.pressed.at < LOCKED_FOR_MS;
  if (!button || button.disabled || isLocked) return;
  screen.pressed = { at: performance.now(), decides: "decides" in button.dataset };
  button.classList.add("pf-pressed");
  screen.send({ turn: screen.shown.turn, letter: button.dataset.letter, ...entered(screen) });
  field(screen, "note").value = "";
}

function onKey(screen, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const textField = event.target.closest?.("input, textarea");
  const list = event.target.closest?.("select");
  if ((textField || list) && (event.key === "Enter" || event.key === "Escape")) {
    setTimeout(() => event.target.blur());
  } else if (textField) {
    return;
  } else if (event.key === "/") {
    event.preventDefault();
    field(screen, "note").focus();
  } else if (event.key in SCROLL_BY && !list) {
    event.preventDefault();
    screen.querySelector(".pf-pane").scrollBy(0, SCROLL_BY[event.key]);
  } else if (/^[a-z]$/i.test(event.key)) {
    event.preventDefault(); // a list would jump to that letter
    if (!event.repeat) press(screen, screen.querySelector(`[data-letter="${event.key.toUpperCase()}"]`));
  }
}

// What was entered and not saved stays with its item, for as long as the browser's tab is open.
function keepDraft(screen, item = screen.shown.item) {
  if (item) sessionStorage.setItem(item, JSON.stringify(entered(screen)));
}

function entered(screen) {
  const value = (name) => field(screen, name)?.value ?? "";
  return { note: value("note"), step: value("step"), cause: value("cause") };
}

function field(screen, name) {
  return screen.querySelector(name === "note" ? ".pf-note" : `select[name="${name}"]`);
}

function scrolledBy(screen) {
  return screen.closest('[data-testid="stMain"]')?.scrollTop ?? 0;
}
