// Runs on every page, for frame.py. It makes each move one entry in the history, and gives Back its scroll position.
const STREAMLITS_LINKS = '[data-testid="stTopNavLink"], [data-testid="stSidebarNavLink"], [data-testid="stPageLink-NavLink"]';
const IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]';
const RESTORE_FOR_MS = 4000;
const HOLD_AT_MOST_MS = 15000; // an empty folder that is dropped never gets listed
const phone = matchMedia("(max-width: 640px)");
const main = () => document.querySelector('[data-testid="stMain"]');

export default function start({ data, setStateValue }) {
  if (data.cookie) document.cookie = data.cookie;
  const reportWidth = () => phone.matches === data.narrow || setStateValue("narrow", phone.matches);
  phone.onchange = reportWidth;
  reportWidth();

  if (!window.pitfalls) {
    window.pitfalls = { move, orders: new Set(), scrolled: new Map(), keepScroll };
    addEventListener("click", (event) => follow(event, data), { capture: true });
    keepScrollPositions();
    for (const name of ["change", "drop"]) addEventListener(name, holdFormForFiles, { capture: true });
  }
  // A job shows at the top of its page, which may be out of sight from the button that started it.
  if (data.jobsStarted > window.pitfalls.jobsStarted) main()?.scrollTo(0, 0);
  window.pitfalls.jobsStarted = data.jobsStarted;
  window.pitfalls.drawnAt = location.href; // the server has begun to draw this address
}

// Streamlit draws whatever the address says after Back or Forward, so a move is announced to it as one of those.
// It opens at the top, or at the positions given; only Back and Forward return to where one was.
function move(address, positions = {}) {
  const target = new URL(address, location.href);
  dispatchEvent(new CustomEvent("pitfalls:move", { detail: target }));
  if (target.href === location.href) return;
  window.pitfalls.scrolled.set(target.href, positions);
  history.pushState({}, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
}

function follow(event, { paths, sharedFilters }) {
  const link = event.target.closest?.("a[href]");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || link?.target === "_blank";
  if (!link || opensElsewhere || link.getAttribute("href").startsWith("#")) return;
  const target = new URL(link.href);
  if (!paths.some((path) => new URL(path, location.href).href === target.origin + target.pathname)) return;

  if (link.matches(STREAMLITS_LINKS)) {
    for (const [name, value] of new URLSearchParams(location.search)) {
      if (sharedFilters.includes(name)) target.searchParams.append(name, value);
    }
    if (phone.matches) link.closest('[data-testid="stSidebar"]')?.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
  }
  event.preventDefault();
  event.stopPropagation();
  const staysInTable = link.closest(".pf-scroll") && target.pathname === location.pathname;
  const left = window.pitfalls.scrolled.get(location.href);
  move(target, staysInTable ? left : undefined);
}

// Streamlit disables a form's buttons while a file is being sent, but not before, while it asks the server where to
// send it. A form that was sent just then went without the file. So they also wait until the file is listed.
function holdFormForFiles({ target, dataTransfer }) {
  const uploader = target.closest?.('[data-testid="stForm"] [data-testid="stFileUploader"]');
  if (!uploader || !(dataTransfer ?? target).files?.length) return;
  const buttons = uploader.closest('[data-testid="stForm"]').querySelectorAll('[data-testid="stFormSubmitButton"]');
  const listed = () => [...uploader.querySelectorAll('[data-testid="stFileChip"]')];
  const before = listed();
  const hold = (held) => buttons.forEach((button) => (button.inert = held));

  const watcher = new MutationObserver(() => listed().some((file) => !before.includes(file)) && release());
  const timer = setTimeout(release, HOLD_AT_MOST_MS);
  function release() {
    watcher.disconnect();
    clearTimeout(timer);
    hold(false);
  }
  watcher.observe(uploader, { childList: true, subtree: true });
  hold(true);
}

// `scrolled` has, by address, how far each part of that page was scrolled.
function keepScroll(positions) {
  const { scrolled } = window.pitfalls;
  scrolled.set(location.href, { ...scrolled.get(location.href), ...positions });
}

// A page scrolls within Streamlit's main element, which the browser does not remember.
function keepScrollPositions() {
  let restoring = 0; // the timer, while a page is on its way

  const stop = () => (restoring = clearInterval(restoring));
  for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, stop, { capture: true, passive: true });
  addEventListener("scroll", ({ target }) => {
    if (target === main() && !restoring) keepScroll({ main: target.scrollTop });
  }, { capture: true });

  addEventListener("popstate", () => {
    const wanted = window.pitfalls.scrolled.get(location.href)?.main ?? 0;
    const deadline = performance.now() + RESTORE_FOR_MS;
    stop();
    restoring = setInterval(() => {
      if (window.pitfalls.drawnAt !== location.href || !document.querySelector(IDLE)) return;
      for (const row of document.querySelectorAll(".pf-scroll [aria-current]")) {
        row.closest(".pf-scroll").scrollTop = row.offsetTop - 2 * row.offsetHeight;
      }
      main()?.scrollTo(0, wanted);
      if (Math.abs(main()?.scrollTop - wanted) < 2 || performance.now() > deadline) stop();
    }, 50);
  });
}
