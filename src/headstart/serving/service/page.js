// Trying a text. Whatever a user or the model says goes in as a text node, never as markup.
const SHOWN_CLASSES = 10;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const percent = (share) => `${(100 * share).toFixed(0)}%`;
const rounded = (number) => String(Number(number.toPrecision(4)));

function headline({ label, entities }, kind) {
  if (label === null) return "No label";
  if (kind === "tagging") return entities.length ? `${entities.length} found` : "Nothing found";
  if (typeof label === "number") return rounded(label);
  return [label].flat().join(", ") || "None";
}

// Offsets count code points, where a string counts halves of emoji.
function marked(text, entities) {
  const characters = [...text], parts = [];
  let at = 0;
  for (const { start, end, label, confidence } of entities) {
    const found = [characters.slice(start, end).join(""), element("b", { dir: "auto" }, label)];
    parts.push(characters.slice(at, start).join(""), element("mark", { title: percent(confidence) }, ...found));
    at = end;
  }
  return element("p", { id: "marked", dir: "auto" }, ...parts, characters.slice(at).join(""));
}

function shown(found, warnings, text, kind) {
  const notes = [
    found.confidence !== null && `Confidence ${percent(found.confidence)}.`,
    found.interval && `80% interval ${found.interval.map(rounded).join(" to ")}.`,
    found.unfamiliar && "This text is unlike all that the model learnt from.",
    ...warnings,
  ];
  const classes = Object.entries(found.probabilities).sort((a, b) => b[1] - a[1]).slice(0, SHOWN_CLASSES);
  const bars = classes.flatMap(([name, value]) => [
    element("dt", { dir: "auto" }, name),
    element("dd", {}, element("meter", { value }), percent(value)),
  ]);
  const words = found.reasons.flatMap(({ word }) => [" ", element("q", { dir: "auto" }, word)]);
  return [
    element("h2", {}, element("bdi", {}, headline(found, kind))),
    element("p", {}, notes.filter(Boolean).join(" ")),
    words.length ? element("p", {}, "Because of", ...words) : "",
    found.entities.length ? marked(text, found.entities) : element("dl", { className: "facts" }, ...bars),
    element("details", {}, element("summary", {}, "JSON"), element("pre", {}, JSON.stringify(found, null, 2))),
  ];
}

const { columns, kind } = await (await fetch("health")).json();
const boxes = columns.map(() => element("textarea", { rows: 3, dir: "auto" }));
document.querySelector("#fields").append(...columns.map((name, n) => element("label", {}, name, boxes[n])));

let latest = 0;
document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const cells = boxes.map((box) => box.value), turn = ++latest;
  const explain = document.querySelector("#explain").checked;
  const body = JSON.stringify({ texts: [cells.length > 1 ? cells : cells[0]], explain });
  let parts;
  try {
    const reply = await fetch("predict", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const { predictions, warnings, detail } = await reply.json();
    if (!reply.ok) throw new Error(detail);
    parts = shown(predictions[0], warnings, cells.at(-1), kind);
  } catch (error) {
    parts = [element("p", { className: "warnings", role: "alert" }, error.message)];
  }
  if (turn === latest) document.querySelector("#answer").replaceChildren(...parts);
});
