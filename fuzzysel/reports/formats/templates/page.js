// The page can be read, printed and downloaded from without this script, which adds the conveniences.
const each = (selector, act) => document.querySelectorAll(selector).forEach(act);

// A link in the navigation opens its section.
each("nav a", (link) => link.addEventListener("click", () => (document.querySelector(link.hash).open = true)));

// A figure's PNG is the image that the page shows.
each("a.image", (link) => {
  link.href = link.closest("figure").querySelector(".chart").src;
  link.hidden = false;
});

// A button copies the file of the link before it.
each("button.copy", (button) => {
  const label = button.textContent;
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", () => {
    const bytes = Uint8Array.from(atob(button.previousElementSibling.href.split(",")[1]), (c) => c.charCodeAt(0));
    navigator.clipboard.writeText(new TextDecoder().decode(bytes)).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "The browser refused"),
    );
    setTimeout(() => (button.textContent = label), 1500);
  });
});

// The row labels stay in view, side by side. Those on the left scroll away if all would cover most of the frame.
const MAX_STUB_FRACTION = 0.62;
function positionStub(frame) {
  const table = frame.querySelector("table");
  if (!table) return;
  const widths = [...table.tHead.querySelectorAll("tr:last-child > .stub")].map((cell) => cell.offsetWidth);
  const stubWidth = widths.reduce((sum, width) => sum + width, 0);
  const visibleWidth = Math.min(stubWidth, MAX_STUB_FRACTION * frame.clientWidth);
  table.style.setProperty("--stub-width", `${visibleWidth}px`);
  if (widths.length < 2) return;
  let left = visibleWidth - stubWidth;
  widths.forEach((width, index) => {
    for (const row of table.rows) row.cells[index].style.setProperty("--left", `${left}px`);
    left += width;
  });
}

// What is wider than its frame says so.
const frames = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.parentElement.querySelector(".more").hidden = target.scrollWidth <= target.clientWidth + 1;
    positionStub(target);
  }
});
each(".scroll", (frame) => frames.observe(frame));

// Paper has nothing to unfold.
let folded = [];
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll("details:not([open], .terms)");
  folded.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
