// The pages work without this. It keeps them fresh, and keeps a file in hand between its questions.

const live = () => [...document.querySelectorAll("[data-live]")];
for (const part of live()) part.written = part.innerHTML;

// Takes each live part from a newer page, or returns that page if it is another.
function swap(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (!live().every((part) => fresh.getElementById(part.id))) return fresh;
  for (const part of live()) {
    const next = fresh.getElementById(part.id);
    part.dataset.live = next.dataset.live;
    if (part.written === next.innerHTML) continue;
    const all = (selector) => [...part.querySelectorAll(selector)];
    const focused = part.contains(document.activeElement) && document.activeElement.href;
    const opened = all("details").map((details) => details.open);
    part.innerHTML = part.written = next.innerHTML;
    all("details").forEach((details, place) => (details.open ||= opened[place]));
    all("a").find((link) => link.href === focused)?.focus({ preventScroll: true });
  }
}

// A part names the seconds until it is next worth a look. Parts that are the same stay.
async function refresh() {
  const waits = live().map((part) => +part.dataset.live).filter(Boolean);
  if (!waits.length) return;
  await new Promise((resume) => setTimeout(resume, 1000 * Math.min(...waits)));
  if (!document.hidden) {
    const reply = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => null);
    const html = reply?.ok && (await reply.text());
    if (html) swap(html);
    document.getElementById("stale").hidden = Boolean(html);
  }
  refresh();
}
refresh();

// An answer, and its report, are of the choices as they were sent.
document.addEventListener("input", () => {
  const answer = document.getElementById("answer");
  if (answer) answer.innerHTML = answer.written = "";
});

const form = document.getElementById("upload");
if (form) {
  const file = form.elements.file;
  const say = (text) => (document.getElementById("progress").textContent = text);
  let sending;

  async function send() {
    if (file.files[0].size > form.dataset.most) {
      return say(`That file is over the limit of ${form.dataset.most / 1e6} MB.`);
    }
    sending?.abort();
    const { signal } = (sending = new AbortController());
    const request = { method: "POST", body: new FormData(form), headers: { Accept: "text/html" } };
    say(`Reading ${file.files[0].name}…`);
    try {
      const other = swap(await (await fetch(form.action, { ...request, signal })).text());
      say(other ? other.querySelector("main").innerText : "");
      if (!other) document.getElementById("outcome")?.focus();
    } catch {
      if (!signal.aborted) say("The file could not be sent. If you have changed it, choose it again.");
    }
  }

  function begin() {
    for (const part of live()) part.innerHTML = part.written = "";
    if (file.files.length) send();
  }

  file.addEventListener("change", begin);
  form.addEventListener("submit", (event) => {
    if (event.submitter?.name === "download") return;
    event.preventDefault();
    send();
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length !== 1) return say("Drop one file at a time.");
    file.files = event.dataTransfer.files;
    begin();
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).innerText);
    button.textContent = "Copied";
  });
}
