// A straightened vessel: the scan along it, the mask's outline, its parts, and stretches to be wary of.
// Lengths are in mm, from the picture's top left.

const CAPTION_MM = 9;
const MARGIN_MM = 6; // To the left of each picture, for its spans.

function straightened(views) {
  const height = Math.max(...views.map((view) => view.height_mm));
  let left = 0;
  const pictures = views.map((view) => {
    left += MARGIN_MM + view.width_mm;
    return straightenedView(view, left - view.width_mm);
  });
  return shape("svg", { viewBox: `0 ${-CAPTION_MM} ${left + 1} ${height + CAPTION_MM + 1}`, preserveAspectRatio: "xMidYMin" }, ...pictures);
}

function straightenedView(view, left) {
  const image = shape("image", { href: view.image, width: view.width_mm, height: view.height_mm, preserveAspectRatio: "none" });
  image.onclick = (event) => {
    const { top, height } = image.getBoundingClientRect();
    const row = Math.floor(((event.clientY - top) / height) * view.middle.length);
    goTo(view.middle.at(Math.min(row, view.middle.length - 1)));
  };
  const captions = view.title.split(", ").map((line, index) => shape("text", { x: view.width_mm / 2, y: 3.6 * index - 5 }, line));
  const outlines = view.outlines.map(({ path, colour }) => shape("path", { class: "outline", d: path, stroke: colour }));
  const spans = view.spans.map((span) => drawSpan(span, view.width_mm));
  return shape("g", { transform: `translate(${left})` }, ...captions, image, ...outlines, ...spans);
}

function drawSpan({ name, is_warning, top_mm, bottom_mm }, width) {
  const label = shape("text", { transform: `translate(-2.2 ${(top_mm + bottom_mm) / 2}) rotate(-90)` }, name);
  const brackets = `M2 ${top_mm} H-1 V${bottom_mm} H2`;
  const box = `M0 ${top_mm} H${width} V${bottom_mm} H0 Z`;
  return shape("g", { class: is_warning ? "warning" : "part" }, shape("path", { d: is_warning ? box : brackets }), label);
}
