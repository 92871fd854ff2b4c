const byText = new Intl.Collator(undefined, { numeric: true }).compare;

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const header = button.parentElement;
    const table = header.closest("table");
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const numeric = "numeric" in header.dataset;
    const rows = [...table.tBodies[0].rows].map((row) => {
      const cell = row.cells[header.cellIndex];
      return { row, key: (numeric ? cell.dataset.value : cell.textContent.trim()) ?? "" };
    });
    // A row with no value is no zero: it stays last in both directions.
    rows.sort((a, b) => !a.key - !b.key || sign * (numeric ? a.key - b.key : byText(a.key, b.key)));
    table.tBodies[0].replaceChildren(...rows.map(({ row }) => row));
  });
}

const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

for (const input of document.querySelectorAll("input[aria-controls]")) {
  input.addEventListener("input", () => {
    const wanted = fold(input.value.trim());
    for (const row of document.getElementById(input.getAttribute("aria-controls")).tBodies[0].rows) {
      row.hidden = !fold(row.dataset.find).includes(wanted);
    }
  });
}
