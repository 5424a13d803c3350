// Every page works without this. While a page holds a [data-live] element, its content is fetched anew,
// every two seconds or as many milliseconds as the attribute says.
const EVERY = 2000;
const DOUBLE_CLICK = 3000;
const CONTROLS = "a, button, input, select, summary, textarea, [tabindex]";

function inUse(main) {
  const typing = [...main.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue);
  return typing || !getSelection().isCollapsed || main.matches(":active");
}

function replace(main, page) {
  const focused = [...main.querySelectorAll(CONTROLS)].indexOf(document.activeElement);
  const label = document.activeElement.outerHTML;
  const scrolled = main.querySelector(".scroll")?.scrollLeft;
  main.replaceChildren(...main.querySelectorAll(":scope > [role=status]"), ...page.querySelector("main").children);
  main.querySelector(".scroll")?.scrollTo(scrolled ?? 0, 0);
  const controls = [...main.querySelectorAll(CONTROLS)];
  const same = controls.find((control) => control.outerHTML === label) ?? main.querySelector(".scroll");
  if (focused >= 0) same?.focus({ preventScroll: true });
  document.title = page.title;
}

async function refresh() {
  const main = document.querySelector("main");
  if (!main.querySelector("[data-live]") || main.querySelector("[role=alert]")) return; // a refused form stays
  if (!document.hidden) {
    try {
      const response = await fetch(location.href);
      if (response.redirected) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const current = response.ok || page.querySelector("[data-live]");
      if (current && !inUse(main)) replace(main, page);
      if (!current && main.querySelector("progress[data-live]")) return location.reload();
      main.classList.toggle("stale", !current);
    } catch {
      main.classList.add("stale");
    }
  }
  refreshSoon();
}

function refreshSoon() {
  setTimeout(refresh, Number(document.querySelector("[data-live]")?.dataset.live) || EVERY);
}
refreshSoon();

let sent = null; // the last submission, so that a double click sends one
addEventListener("pageshow", () => (sent = null));
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  const repeated = sent?.target === event.target && event.timeStamp - sent.timeStamp < DOUBLE_CLICK;
  if (repeated || (question && !confirm(question))) event.preventDefault();
  else sent = { target: event.target, timeStamp: event.timeStamp };
});
document.addEventListener("change", ({ target }) => {
  // The server would refuse the whole form unread, and what was typed in it would be lost.
  if (target.files) target.setCustomValidity(target.files[0]?.size > target.dataset.mostBytes ? "The file is too large." : "");
});
document.addEventListener("click", (event) => {
  if (!event.target.matches("[data-back]")) return;
  event.preventDefault();
  history.back();
});
