// The pages work without this. It keeps them fresh, and keeps a file in hand between its questions.

function swap(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const parts = [...document.querySelectorAll("[data-live]")];
  if (!parts.every((part) => fresh.getElementById(part.id))) return fresh;
  for (const part of parts) {
    const next = fresh.getElementById(part.id);
    part.dataset.live = next.dataset.live;
    if (part.written !== next.innerHTML) part.innerHTML = part.written = next.innerHTML;
  }
}

// A part names the seconds until it is next worth a look. Nothing changes under a person's hands.
async function refresh() {
  const waits = [...document.querySelectorAll("[data-live]")].map((part) => +part.dataset.live);
  if (!waits.some(Boolean)) return;
  await new Promise((resume) => setTimeout(resume, 1000 * Math.min(...waits.filter(Boolean))));
  const isBusy = () => document.activeElement.closest("[data-live]") || getSelection().toString();
  if (!document.hidden && !isBusy()) {
    const reply = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => null);
    const html = reply?.ok && (await reply.text());
    if (html && !isBusy()) swap(html);
    document.getElementById("stale").hidden = Boolean(html);
  }
  refresh();
}
refresh();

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
    for (const part of document.querySelectorAll("[data-live]")) part.innerHTML = part.written = "";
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
