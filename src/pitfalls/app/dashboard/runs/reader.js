// A run's page, for run_view.py. `data.parts` is HTML in which the templates have escaped every text.
const DECISIVE = "decisive_step";
const NOTICE_MS = 2500;
const SKELETON = `
  <header data-part="head"></header>
  <nav class="pf-outline" data-part="outline" aria-label="Outline"></nav>
  <div class="pf-own" tabindex="-1"><div data-part="labels"></div><div data-part="steps"></div></div>
  <div class="pf-beside" data-part="beside"></div>
  <form class="pf-form" data-part="form" aria-label="Give a label" hidden></form>
  <button class="pf-quoter pf-primary" hidden>Label this quote</button>
  <div class="pf-notice" role="status"></div>`;

export default function show({ data, parentElement, setTriggerValue }) {
  const reader = (parentElement.reader ??= new Reader(parentElement));
  reader.send = (order) => setTriggerValue("order", order);
  reader.draw(data);
}

class Reader {
  data = { parts: {} };

  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    this.root.className = "pf-reader";
    this.root.innerHTML = SKELETON;
    this.pane = this.find(".pf-own");
    this.form = new LabelForm(this);
    this.listening = new AbortController();
    this.root.addEventListener("click", (event) => this.clicked(event.target.closest("button")));
    this.pane.addEventListener("scroll", () => this.scrolled());
    this.listen("keydown", (event) => this.pressed(event));
    this.listen("resize", () => this.fillTheWindow());
    this.listen("pitfalls:move", ({ detail }) => this.moving(detail));
    this.listen("pointerup", () => setTimeout(() => this.form.offerSelection()));
  }

  find = (selector) => this.root.querySelector(selector);
  section = (name) => this.pane.querySelector(`[data-section="${CSS.escape(name)}"]`);
  below = (element) => element.getBoundingClientRect().top - this.pane.getBoundingClientRect().top;

  // The window outlives the page, so its listeners end with the reader.
  listen(name, act) {
    const signal = this.listening.signal;
    addEventListener(name, (event) => (this.root.isConnected ? act(event) : this.listening.abort()), { signal });
  }

  draw(data) {
    const before = this.data;
    const isSameRun = before.run === data.run;
    const anchor = isSameRun && this.topSection();
    const offset = anchor && this.below(anchor);
    this.data = data;
    if (!isSameRun) this.form.close();
    for (const place of this.root.querySelectorAll("[data-part]")) {
      const html = data.parts[place.dataset.part] ?? "";
      if (!isSameRun || html !== (before.parts[place.dataset.part] ?? "")) fill(place, html, isSameRun);
    }
    this.root.dataset.shows = data.parts.beside ? "both" : data.parts.steps ? "steps" : "head";
    this.fillTheWindow();
    this.showMarks();

    if (!isSameRun || before.address !== data.address) {
      this.arrive();
    } else if (anchor) {
      const same = this.section(anchor.dataset.section);
      if (same) this.pane.scrollTop += this.below(same) - offset;
    }
    this.form.answered(data.reply);
    this.scrolled();
  }

  fillTheWindow() {
    const main = this.root.closest('[data-testid="stMain"]');
    this.root.style.setProperty("--top", `${this.root.getBoundingClientRect().top + (main?.scrollTop ?? 0)}px`);
  }

  // A mark may lie far to the right in a wide table.
  showMarks() {
    for (const box of this.root.querySelectorAll(".pf-table:has(.pf-quote, .pf-against, .pf-match)")) {
      const mark = box.querySelector(".pf-quote, .pf-against, .pf-match");
      if (!box.scrollLeft) box.scrollLeft = Math.max(0, mark.offsetLeft - box.clientWidth + 240);
    }
  }

  // Back returns to where one was. A link goes to its target.
  arrive() {
    this.address = location.href;
    const left = window.pitfalls?.scrolled.get(location.href)?.pane; // frame.js may not have run yet
    if (left === undefined) this.goTo(this.data.target.section, this.data.target.quoted);
    else this.pane.scrollTop = left;
    if (!document.activeElement?.matches("input, textarea, select")) this.pane.focus({ preventScroll: true });
  }

  // A step that is drawn already need not wait for the server.
  moving(target) {
    const asked = target.searchParams;
    this.address = target.href === location.href ? this.address : null;
    if (asked.get("run") === this.data.run && this.section(asked.get("step") ?? "")) {
      this.goTo(asked.get("step"), asked.get("quote"));
    }
  }

  goTo(name, quoted) {
    const section = this.section(name);
    this.pane.scrollTop = section ? this.pane.scrollTop + this.below(section) : 0;
    const mark = section?.querySelector(quoted ? `mark[data-labels~="${CSS.escape(quoted)}"]` : ".pf-match");
    const hiddenBy = mark ? mark.getBoundingClientRect().bottom - this.pane.getBoundingClientRect().bottom : -Infinity;
    if (hiddenBy > -40) this.pane.scrollTop += Math.min(hiddenBy + 80, this.below(mark) - 60);
  }

  topSection(margin = 1) {
    const sections = [...this.pane.querySelectorAll("[data-section]")];
    return sections.find((section) => this.below(section) + section.offsetHeight > margin);
  }

  scrolled() {
    if (this.address === location.href) window.pitfalls?.keepScroll({ pane: this.pane.scrollTop });
    this.find(".pf-quoter").hidden = true;
    const name = this.topSection(60)?.dataset.section;
    const entry = name && this.find(`[data-goes-to="${name}"]`);
    const marked = this.find(".pf-outline [aria-current]");
    if (!entry || entry === marked) return;
    marked?.removeAttribute("aria-current");
    entry.setAttribute("aria-current", "step");
    entry.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (name === "top") this.find(".pf-outline .pf-decisive")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  pressed(event) {
    if (event.key === "Escape") return this.form.close();
    const isTyping = event.target.closest?.("input, textarea, select") || this.form.isOpen;
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !/^[a-z]$/i.test(event.key)) return;
    this.find(`[data-key="${event.key.toUpperCase()}"]`)?.click();
  }

  clicked(button) {
    const { action, pitfall, verdict, open, close } = button?.dataset ?? {};
    const section = button?.closest("[data-section]")?.dataset.section;
    if (close !== undefined) this.form.close();
    else if (action && this.data.reviewer) this.form.order({ action, pitfall, verdict });
    else if (action || open) this.form.open(pitfall ?? open);
    else if (open === "") this.form.open("", { section, quote: "" });
  }

  notice(text) {
    const notice = this.find(".pf-notice");
    notice.textContent = text;
    clearTimeout(this.noticing);
    this.noticing = setTimeout(() => (notice.textContent = ""), NOTICE_MS);
  }
}

// Within one run, what was unfolded stays so.
function fill(place, html, isSameRun) {
  const folds = () => [...place.querySelectorAll("details")].map((fold, _, all) => {
    const owner = fold.closest("[data-label], [data-section]");
    const siblings = all.filter((other) => other.closest("[data-label], [data-section]") === owner);
    return [`${owner?.dataset.label ?? owner?.dataset.section} ${siblings.indexOf(fold)}`, fold];
  });
  const hadOpen = isSameRun && place.querySelector("details[open]");
  const open = new Set(hadOpen ? folds().filter(([, fold]) => fold.open).map(([name]) => name) : []);
  place.innerHTML = html;
  if (!isSameRun) place.scrollTo(0, 0);
  if (open.size) for (const [name, fold] of folds()) fold.open = open.has(name);
}

class LabelForm {
  constructor(reader) {
    this.reader = reader;
    this.element = reader.find(".pf-form");
    this.element.onchange = ({ target }) => (target.name === "pitfall" ? this.begin() : this.showWhatApplies());
    this.element.onsubmit = (event) => {
      event.preventDefault();
      this.order({ action: "give", ...Object.fromEntries(new FormData(this.element)) });
    };
  }

  get isOpen() { return !this.element.hidden; }
  get fields() { return this.element.elements; }

  // `place` is the step, or the quote, that the reader pointed at.
  open(pitfall, place = null) {
    if (!this.isOpen || pitfall) {
      this.element.reset();
      this.fields.pitfall.value = pitfall;
    }
    this.element.hidden = false;
    this.place = place;
    this.begin();
    (pitfall ? this.fields.reason : this.fields.pitfall).focus();
  }

  close() {
    if (this.isOpen) this.reader.pane.focus({ preventScroll: true });
    this.element.hidden = true;
  }

  // Begins with what the chosen label says now, at the place that was pointed at.
  begin() {
    const now = this.reader.data.values[this.fields.pitfall.value] ?? { question: "", places: 0, verdicts: [] };
    for (const choice of this.fields.verdict) {
      choice.checked = false;
      choice.disabled = choice.closest("label").hidden = !now.verdicts.includes(choice.value);
    }
    const values = { section: "", quote: "", cause: "", ...now, ...(this.place && { verdict: "present", ...this.place }) };
    for (const name of ["verdict", "section", "quote", "cause"]) this.fields[name].value = values[name];
    if (this.fields.reason.value === (this.reasonGiven ?? "")) this.fields.reason.value = "";
    this.fields.reason.value ||= this.reasonGiven = now.reason ?? "";
    this.otherPlaces = now.places - (this.place ? 0 : 1);
    this.verdictBefore = now.verdict;
    this.quoted = { section: values.section, quote: this.place ? null : values.quote };
    this.fields.keep.checked = true;
    this.element.querySelector("[data-question]").textContent = now.question;
    this.element.querySelector("[role=alert]").textContent = "";
    this.showWhatApplies();
  }

  showWhatApplies() {
    const { pitfall, verdict, section, quote } = this.fields;
    const isDecisive = pitfall.value === DECISIVE;
    const hasPlace = verdict.value === "present" || (verdict.value === this.verdictBefore && !isDecisive);
    // The quote that the form began with belongs to the step that it began with.
    if (section.value !== this.quoted.section && quote.value === this.quoted.quote) quote.value = "";
    const applies = {
      section: hasPlace,
      quote: hasPlace,
      cause: isDecisive && hasPlace,
      keep: !isDecisive && hasPlace && this.otherPlaces > 0,
      reviewer: !this.reader.data.reviewer,
    };
    for (const [name, shown] of Object.entries(applies)) {
      this.fields[name].disabled = this.fields[name].closest("label").hidden = !shown;
    }
  }

  // Words that are selected within one part of the run can become a label's quote.
  offerSelection() {
    const selection = getSelection();
    const button = this.reader.find(".pf-quoter");
    const boxOf = (node) => node?.parentElement?.closest(".pf-own .pf-part .pf-text");
    const box = boxOf(selection.anchorNode);
    const quote = selection.toString().trim();
    button.hidden = !(box && quote && box === boxOf(selection.focusNode) && Object.keys(this.reader.data.values).length);
    if (button.hidden) return;
    const { bottom, left } = selection.getRangeAt(0).getBoundingClientRect();
    const frame = this.reader.root.getBoundingClientRect();
    button.style.top = `${Math.min(bottom + 6, frame.bottom - 36) - frame.top}px`;
    button.style.left = `${Math.max(0, left - frame.left)}px`;
    button.onpointerdown = (event) => event.preventDefault(); // or the selection would go
    button.onclick = () => {
      selection.removeAllRanges();
      this.open("", { section: box.closest("[data-section]").dataset.section, quote });
    };
  }

  order(fields) {
    this.sent = { ...fields, run: this.reader.data.run, id: `${Date.now()} ${Math.random()}` };
    this.reader.send(this.sent);
  }

  // What was typed stays in the form until the server has taken it.
  answered(reply) {
    const sent = this.sent;
    if (!reply || reply.id !== sent?.id) return;
    this.sent = null;
    if (sent.action === "give" && reply.error) {
      this.element.querySelector("[role=alert]").textContent = reply.error;
      return;
    }
    if (sent.action === "give") this.close();
    this.reader.notice(reply.error || (sent.action === "take_back" ? "Taken back" : "Saved"));
  }
}
