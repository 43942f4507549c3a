window.nativelang = (() => {
  let turns = 0;

  function advise(message) {
    const advice = document.getElementById("advice");
    advice.textContent = message;
    advice.hidden = false;
  }

  // A restarted server has lost the uploads and the downloads, and it has a new id.
  async function checkServer() {
    const { root, api_prefix, app_id } = window.gradio_config;
    try {
      const reply = await fetch(`${root}${api_prefix}/app_id`);
      const restarted = reply.ok && (await reply.json()).app_id !== app_id;
      if (restarted) advise("nativelang was restarted. Reload this page, and upload your files again.");
    } catch {
      advise("nativelang has stopped. Start it again, and then reload this page.");
    }
  }
  document.addEventListener("click", (event) => event.target.closest("button, a") && checkServer(), true);

  // Every request and every edit starts a turn. The server stamps its results with the request's turn, and
  // only those of the latest are shown, so that a late answer never stands beside another text or file.
  function newTurn(name, reveal) {
    const id = `${name}-turn`;
    const style = document.getElementById(id) ?? Object.assign(document.createElement("style"), { id });
    style.textContent = `#${name}-results:not(:has([data-turn="${++turns}"])) > * { visibility: hidden !important }`;
    document.head.append(style);
    document.getElementById("advice").hidden = true;
    if (reveal || name === "answer") awaited = name;
    return turns;
  }

  // Results that the visitor asked for are brought into view. A tick only changes them, and moves nothing.
  let awaited = null;
  new MutationObserver(() => {
    const results = awaited && document.querySelector(`#${awaited}-results [data-turn="${turns}"]`);
    if (!results?.firstChild) return;
    const { top, bottom } = document.getElementById(`${awaited}-results`).getBoundingClientRect();
    awaited = null;
    if (bottom > innerHeight) scrollBy(0, Math.max(0, top - 80));
  }).observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ["data-turn"] });
  document.addEventListener("click", (event) => {
    if (event.isTrusted && event.target.closest("#identify-all")) awaited = "table";
    if (event.target.closest("#ticks")) awaited = null;
  }, true);

  // Gradio's own event for this misses a paste with the mouse.
  document.addEventListener("input", (event) => event.target.closest("#pasted") && newTurn("answer"));

  // Gradio reports a drop-down whenever it is left, which would undo the choices that depend on it.
  document.addEventListener("focusin", ({ target: box }) => {
    const menu = box.closest("#choices .block[id]");
    if (!menu) return;
    const before = box.value;
    let entered = false;
    box.onkeydown = (event) => {
      entered = event.key === "Enter";
    };
    box.onblur = () =>
      setTimeout(() => {
        const own = box.value !== before && document.getElementById(`new-${menu.id}`);
        if (box.value !== before || entered) (own || document.getElementById("identify-all")).click();
      });
  });

  function hideResults() {
    ["answer", "table"].forEach((name) => newTurn(name));
  }

  function fail() {
    hideResults();
    advise("That did not work. Uploads are kept for an hour, so reload this page and try again.");
    checkServer();
  }

  function openRows(table, trigger) {
    table.addEventListener("click", (event) => {
      const row = event.target.closest("tr[data-row]");
      if (!row) return;
      const why = row.nextElementSibling;
      why.hidden = !why.hidden;
      row.querySelector("button").setAttribute("aria-expanded", !why.hidden);
      if (!why.id) {
        why.id = `why-${++turns}`;
        why.firstChild.textContent = "Reading…";
        trigger("click", { row: Number(row.dataset.row), slot: why.id });
      }
    });
  }

  function fillRow(slot, html) {
    const cell = document.getElementById(slot)?.firstChild;
    if (cell) cell.innerHTML = html;
  }

  return { newTurn, hideResults, fail, openRows, fillRow };
})();
